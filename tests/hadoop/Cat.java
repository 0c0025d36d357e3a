import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;

/** Reads each FILE as a job would, split by split, and writes its lines to FILE.read. */
public final class Cat {
  /** The codecs that need native libraries, and pure Java ones for the same formats. */
  private static final Map<String, String> STAND_INS =
      Map.of(
          "com.hadoop.compression.lzo.LzoCodec", "io.airlift.compress.lzo.LzoCodec",
          "com.hadoop.compression.lzo.LzopCodec", "io.airlift.compress.lzo.LzopCodec",
          "org.apache.hadoop.io.compress.ZStandardCodec", "io.airlift.compress.zstd.ZstdCodec");

  /** A JobConf, because a task's context would copy any other kind and lose the override. */
  private static final class WithStandIns extends JobConf {
    @Override
    public Class<?> getClassByNameOrNull(String name) {
      return super.getClassByNameOrNull(STAND_INS.getOrDefault(name, name));
    }
  }

  public static void main(String[] files) throws Exception {
    Configuration conf = new WithStandIns();
    conf.set("io.compression.codecs", String.join(",", STAND_INS.values()));
    for (String file : files) {
      try (OutputStream out = new BufferedOutputStream(new FileOutputStream(file + ".read"))) {
        copy(conf, file, out);
      } catch (Exception error) {
        throw new Exception("Hadoop cannot read " + file, error);
      }
    }
  }

  private static void copy(Configuration conf, String file, OutputStream out) throws Exception {
    FileInputFormat<?, Text> format =
        file.endsWith(".seq") ? new SequenceFileInputFormat<>() : new TextInputFormat();
    Job job = Job.getInstance(conf);
    FileInputFormat.addInputPath(job, new Path(file));
    FileInputFormat.setMaxInputSplitSize(job, 300_000);
    var context = new TaskAttemptContextImpl(conf, new TaskAttemptID());
    for (InputSplit split : format.getSplits(job)) {
      try (RecordReader<?, Text> reader = format.createRecordReader(split, context)) {
        reader.initialize(split, context);
        while (reader.nextKeyValue()) {
          if (reader.getCurrentKey() instanceof Text key) {
            out.write(key.copyBytes());
            out.write('\t');
          }
          out.write(reader.getCurrentValue().copyBytes());
          out.write('\n');
        }
      }
    }
  }
}
