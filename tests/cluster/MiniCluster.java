import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs HDFS, and with "yarn" YARN too, until standard input ends: MiniCluster FOLDER [yarn]
 *
 * <p>Each line of input is a command of "hadoop fs", with tabs between its words, and is answered
 * with its status. That spares the tests a JVM for each.
 */
public class MiniCluster {
    public static void main(String[] arguments) {
        try {
            serve(new File(arguments[0]), arguments.length > 1);
        } catch (Throwable error) {
            error.printStackTrace();
        }
        // The servers' threads would keep the process alive.
        Runtime.getRuntime().halt(0);
    }

    static void serve(File folder, boolean withYarn) throws Exception {
        PrintStream answers = System.out;
        System.setOut(System.err);
        Configuration settings = new HdfsConfiguration();
        // Short pages, so that a small folder takes several.
        settings.setInt("dfs.ls.limit", 100);
        MiniDFSCluster hdfs = new MiniDFSCluster.Builder(settings, new File(folder, "data")).build();
        hdfs.waitActive();
        String url = "hdfs://127.0.0.1:" + hdfs.getNameNodePort();

        Configuration client = new Configuration(false);
        client.set("fs.defaultFS", url);
        client.set("dfs.replication", "1");
        write(client, new File(folder, "conf/core-site.xml"));
        if (withYarn) {
            write(startYarn(url), new File(folder, "conf/yarn-site.xml"));
        }
        answers.println(url);

        FsShell shell = new FsShell(hdfs.getConfiguration(0));
        var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = commands.readLine()) != null; ) {
            answers.println(shell.run(line.split("\t")));
        }
    }

    /** Gives the settings by which a client finds it. */
    static Configuration startYarn(String defaultFs) throws Exception {
        Configuration settings = new YarnConfiguration();
        settings.set("fs.defaultFS", defaultFs);
        settings.set("yarn.resourcemanager.hostname", "127.0.0.1");
        settings.set("yarn.nodemanager.hostname", "127.0.0.1");
        settings.setBoolean("yarn.nodemanager.disk-health-checker.enable", false);
        settings.set("yarn.scheduler.capacity.root.queues", "default");
        settings.set("yarn.scheduler.capacity.root.default.capacity", "100");
        settings.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
        MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
        yarn.init(settings);
        yarn.start();
        if (!yarn.waitForNodeManagersToConnect(60_000)) {
            throw new IllegalStateException("no NodeManager came up");
        }
        Configuration client = new Configuration(false);
        yarn.getConfig().getValByRegex("^yarn\\.resourcemanager\\..*address$").forEach(client::set);
        return client;
    }

    static void write(Configuration settings, File file) throws Exception {
        file.getParentFile().mkdirs();
        try (OutputStream out = new FileOutputStream(file)) {
            settings.writeXml(out);
        }
    }
}
