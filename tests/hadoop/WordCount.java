import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** The usual word count: words parted by white space, with the reducer as the combiner. */
public final class WordCount {
  public static final class Words extends Mapper<Object, Text, Text, IntWritable> {
    private final Text word = new Text();
    private final IntWritable one = new IntWritable(1);

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      for (var words = new StringTokenizer(line.toString()); words.hasMoreTokens(); ) {
        word.set(words.nextToken());
        out.write(word, one);
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    var options = new GenericOptionsParser(arguments);
    String[] paths = options.getRemainingArgs();
    if (paths.length != 2) {
      System.err.println("usage: wordcount [-D name=value]... IN OUT");
      System.exit(2);
    }
    Job job = Job.getInstance(options.getConfiguration(), "word count");
    job.setMapperClass(Words.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPaths(job, paths[0]);
    FileOutputFormat.setOutputPath(job, new Path(paths[1]));
    if (!job.waitForCompletion(false)) {
      System.err.println("Hadoop's word count failed");
      System.exit(1);
    }
  }
}
