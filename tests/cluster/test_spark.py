"""On a cluster of two executor processes, every result equals that of one machine."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

import itemcf
import itemcf.spark
from itemcf import _native
from itemcf.spark._rounds import Rounds

MASTER = "local-cluster[2,1,1024]"
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
os.environ["SPARK_HOME"] = pyspark.__path__[0]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # On the executors, this hides the itemcf that is installed.
    hiding = tmp_path_factory.mktemp("executors")
    (hiding / "itemcf.py").write_text("raise ImportError('executors have no itemcf')")
    settings = {
        "spark.executorEnv.PYTHONPATH": str(hiding),
        "spark.executorEnv.HADOOP_USER_NAME": "hdfs",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.showConsoleProgress": "false",
        "spark.default.parallelism": "2",
        "spark.itemcf.groups": "3",
    }
    with SparkSession.builder.master(MASTER).config(map=settings).getOrCreate() as session:
        yield session


def make_rows(seed, count=6000):
    """A long tail, with repeats, a bot and a best-seller."""
    chance = random.Random(seed)
    rows = [(chance.randrange(400), int(300 * chance.random() ** 2)) for _ in range(count)]
    rows += [(7, item) for item in range(300)] + [(user, 1) for user in range(400)]
    chance.shuffle(rows)
    times = [1_600_000_000 + 3600 * chance.randrange(2000) for _ in rows]
    return [(*row, chance.randint(1, 10) / 2, at) for row, at in zip(rows, times, strict=True)]


def write_rows(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "rows.csv", make_rows(1))
    return tmp_path


def contents(path):
    files = sorted(path.glob("part-*")) if path.is_dir() else [path]
    return [file.read_bytes() for file in files]


def assert_same(spark, line, output="out"):
    """Runs a command line in both ways, and gives both summaries."""
    summaries = []
    for side in ("one", "many"):
        name = f"{side}-{output}"
        arguments = [*line.format(name).split(), "--quiet", f"--summary={side}.json"]
        if side == "one":
            subprocess.run([os.environ["ITEMCF"], *arguments], check=True)
        else:
            assert _native.cluster_command(Rounds(spark), arguments) == 0
        summaries.append(json.loads(Path(f"{side}.json").read_text()))
    expected = contents(Path(f"one-{output}"))
    assert any(expected)
    assert contents(Path(f"many-{output}")) == expected
    return summaries


def counter(summary, name):
    return sum(stage["counters"].get(name, 0) for stage in summary["stages"])


@pytest.mark.parametrize(
    "flags",
    [
        "--neighbors 5 --parts 3",
        "-s pearson --scoring average --min-item-users 5 --min-user-items 12",
        "-s loglikelihood --boolean --max-user-items 20 --keep-seen",
        "-s rp3beta --half-life 20d --neighbors 3 -n 40 --fill popular --format csv",
        "-s bm25 --duplicates sum --neighbors-of candidate --neighbors 10 --format parquet",
        "-s ease --neighbors 10 --threads 1",
    ],
)
def test_lists_have_the_same_bytes(spark, folder, flags):
    one, many = assert_same(spark, f"-i rows.csv -o {{}} {flags}")
    assert many["written"] == one["written"]
    for name in ("USERS", "ROWS", "SHORT_LISTS", "FILLED_LISTS"):
        assert counter(many, name) == counter(one, name), name


def test_untidy_files_and_filters(spark, folder):
    rows = [(f"u{user}", f"i{item}", rating) for user, item, rating, _ in make_rows(2)]
    (folder / "in").mkdir()
    write_rows(folder / "in/a.csv", [("rating", "item", "user")] + [r[::-1] for r in rows[:3000]])
    write_rows(folder / "b", [r[::-1] for r in rows[3000:]] + [("many", "i1", "u1")])
    (folder / "in/b.csv.gz").write_bytes(gzip.compress((folder / "b").read_bytes()))
    (folder / "users").write_text("u1\nu399\nu250\nnobody\n")
    (folder / "items").write_text("i0\ni2\nnothing\n")
    (folder / "pairs").write_text("u1,i3\nu399,i4\n")
    (folder / "settings.toml").write_text('similarity = "cosine"\nignore-items = "items"\n')
    flags = "--skip-bad-rows --only-users users --exclude-pairs pairs --config settings.toml"
    one, many = assert_same(spark, f"-i {folder}/in -o {{}} {flags}", "lists.csv")
    assert one["read"]["skipped"]["bad"] == 1
    assert (many["read"], many["filters"]) == (one["read"], one["filters"])


def test_neighbors_and_models_have_the_same_bytes(spark, folder):
    assert_same(spark, "similar -i rows.csv -o {} -n 7", "neighbors.csv")
    assert_same(spark, "train -i rows.csv -o {} --neighbors 8", "model.itemcf")


@pytest.mark.parametrize("reducers", [0, 3])
def test_word_count(spark, folder, reducers):
    for seed in range(3):
        rows = make_rows(seed)
        (folder / f"{seed}.txt").write_text("".join(f"w{u} x{i} é\n" for u, i, *_ in rows))
    one, many = assert_same(spark, f"wordcount *.txt {{}} -D mapreduce.job.reduces={reducers}")
    for name in ("MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS"):
        assert many["counters"][name] == one["counters"][name]


def as_rows(table):
    return sorted(zip(*table.to_pydict().values(), strict=True))


def test_data_frames_in_and_out(spark, folder):
    rows = [(f"u{user}", item, rating) for user, item, rating, _ in make_rows(3)]
    frame = spark.createDataFrame(rows, "user string, item long, rating double").repartition(3)
    frame = frame.selectExpr("*", "'NL' AS `geo.country`")
    write_rows(folder / "rows.csv", rows)
    # A DataFrame has no last row.
    model = itemcf.fit("rows.csv", duplicates="max", neighbors=9)

    lists = itemcf.spark.recommend(frame, neighbors=9, n=4, exclude_items=[0, 2])
    expected = model.recommend_all(4, exclude_items=[0, 2])
    assert lists.columns == expected.column_names
    assert as_rows(lists.toArrow()) == as_rows(lists.coalesce(1).toArrow()) == as_rows(expected)

    neighbors = itemcf.spark.similar("rows.csv", duplicates="max", neighbors=9, n=4)
    assert as_rows(neighbors.toArrow()) == as_rows(model.similar_all(4))

    itemcf.spark.train(frame, "frame.itemcf", neighbors=9)
    assert itemcf.load("frame.itemcf").recommend_all().equals(model.recommend_all())

    context = spark.sparkContext
    address = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
        names = {stage["name"] for stage in json.load(page)}
    stages = "itemIDIndex userVectors ratingMatrix weights pairwiseSimilarity similarityMatrix"
    assert names >= {*stages.split(), "partialMultiply", "aggregate"}


def test_from_hdfs_to_s3(spark, folder, hdfs, s3, environment, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NO_PROXY", environment["NO_PROXY"])
    hdfs.put("spark/rows.csv", (folder / "rows.csv").read_bytes())
    job = ["-i", f"{hdfs.url}/spark", "-o", f"{s3.url}/spark/lists", "--quiet"]
    assert _native.cluster_command(Rounds(spark), job) == 0
    subprocess.run([os.environ["ITEMCF"], "-i", "rows.csv", "-o", "lists", "--quiet"], check=True)
    assert [s3.get("spark/lists/part-r-00000")] == contents(folder / "lists")


def test_a_bad_row_reaches_the_driver(spark, folder):
    write_rows(folder / "rows.csv", [*make_rows(1), (1, 2, "many", 3)])
    with pytest.raises(ValueError, match=r'rows.csv, line 6701: .*"many"'):
        itemcf.spark.recommend("rows.csv")
    with pytest.raises(ValueError, match="--explain does not run on a cluster"):
        itemcf.spark.recommend("rows.csv", explain=True)


@pytest.fixture
def kill_an_executor(spark, monkeypatch):
    """After the round of a stage, and after anything else that is to happen then."""

    def find_executor(_):
        time.sleep(0.5)
        # A worker's parent is Python's daemon, whose parent is the executor.
        return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(os.getppid())]))

    executors = set(spark.sparkContext.parallelize(range(2), 2).map(find_executor).collect())
    fetch, killed = Rounds.fetch, threading.Event()

    def after(stage, before=lambda: None, count=1):
        def fetch_and_kill(self, sent, receiver):
            parcels = list(fetch(self, sent, receiver))
            if self.mail[sent].stage == stage and not killed.is_set():
                before()
                for executor in list(executors)[:count]:
                    os.kill(executor, signal.SIGKILL)
                killed.set()
                time.sleep(1)
            return parcels

        monkeypatch.setattr(Rounds, "fetch", fetch_and_kill)

    yield after
    assert killed.is_set()


def test_a_task_that_fails_when_it_runs_again_fails_the_job(spark, folder, kill_an_executor, capfd):
    kill_an_executor("pairwiseSimilarity", lambda: write_rows(folder / "rows.csv", [(1, 2)]), 2)
    assert _native.cluster_command(Rounds(spark), ["-i", "rows.csv", "-o", "out"]) == 1
    assert "it is not the file that the driver saw" in capfd.readouterr().err
    assert not (folder / "out").exists()


def test_an_executor_is_killed_part_way(spark, folder, kill_an_executor):
    kill_an_executor("pairwiseSimilarity")
    one, many = assert_same(spark, "-i rows.csv -o {}")
    for name in ("itemIDIndex", "userVectors", "ratingMatrix", "similarityMatrix", "aggregate"):
        records = [
            [s["records"] for s in run["stages"] if s["name"] == name] for run in (one, many)
        ]
        assert records[0] == records[1], name
    for name in ("USERS", "COOCCURRENCES"):
        assert counter(many, name) == counter(one, name) > 0


def test_the_script_runs_under_spark_submit(folder):
    scripts = Path(sys.executable).parent
    seed = Path(__file__).resolve().parents[2] / "data/item.csv"
    job = ["-i", seed, "-o", "result", "-s", "euclidean", "--boolean"]
    submit = [scripts / "spark-submit", "--master", "local[2]", scripts / "itemcf-spark.py"]
    subprocess.run([*submit, *job], check=True)
    (result,) = contents(folder / "result")
    assert (len(result), result[:17]) == (217, b"1\t[104:1.280239,1")
