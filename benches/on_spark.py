"""Time itemcf on Spark beside Spark SQL and MLlib, or measure what it shuffles.

    on_spark.py time BINARY DIR [SET ...]       the job, on two executors of one core each
    on_spark.py balance BINARY DIR [SET ...]    the slowest task of stages 5 and 7, and peak memory
    on_spark.py shuffle BINARY DIR [SET ...]    bytes sent, for three numbers of groups and tiles

A set is `movies` or `shop` with a scale, such as `movies:0.02`. The job is cosine with 100
neighbours and lists of 10, from CSV to CSV. Spark's start and a first small job are left out.
It needs the itemcf package with its `spark` extra.
"""

import argparse
import json
import os
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import DataFrame, SparkSession

import inputs
import timing
from itemcf import _native
from itemcf.spark._rounds import Rounds

JOB = ["--similarity=cosine", "--max-user-items=0", "--quiet", "--format=csv"]

# Each pair is summed once, the weights are scaled before the join, and both cuts are window
# limits, which Spark applies before their shuffles.
NEIGHBORS = """
WITH norms AS (SELECT item, sqrt(sum(rating * rating)) AS norm FROM ratings GROUP BY item),
weights AS (SELECT /*+ BROADCAST(norms) */ user, item, rating / norm AS weight
            FROM ratings JOIN norms USING (item)),
pairs AS (SELECT a.item AS a, b.item AS b, sum(a.weight * b.weight) AS similarity
          FROM weights a JOIN weights b ON a.user = b.user AND a.item < b.item GROUP BY 1, 2),
both_ways AS (SELECT stack(2, a, b, b, a) AS (item, other), similarity FROM pairs)
SELECT item, other, similarity FROM both_ways
QUALIFY row_number() OVER (PARTITION BY item ORDER BY similarity DESC, other) <= 100"""
LISTS = """
WITH scores AS (SELECT /*+ SHUFFLE_HASH(neighbors) */ user, other AS item,
                       sum(rating * similarity) AS score
                FROM ratings JOIN neighbors USING (item) GROUP BY 1, 2)
SELECT user, item, score FROM scores ANTI JOIN ratings USING (user, item)
QUALIFY row_number() OVER (PARTITION BY user ORDER BY score DESC, item) <= 10"""


def read(spark: SparkSession, data: Path) -> DataFrame:
    columns = "user int, item int, rating float, time long"
    return spark.read.csv(str(data), schema=columns).drop("time")


def with_sql(spark: SparkSession, data: Path, output: Path) -> None:
    ratings = read(spark, data).repartition("user").cache()
    ratings.createOrReplaceTempView("ratings")
    spark.sql(NEIGHBORS).createOrReplaceTempView("neighbors")
    spark.sql(LISTS).write.csv(str(output))
    ratings.unpersist()


def with_mllib(spark: SparkSession, data: Path) -> None:
    """All the similarities, uncut. No row passes through Python."""
    from pyspark.mllib.linalg.distributed import CoordinateMatrix

    entries = read(spark, data).selectExpr("bigint(user)", "bigint(item)", "double(rating)")
    wrap = spark.sparkContext._jvm.org.apache.spark.mllib.api.python.PythonMLLibAPI()  # type: ignore[union-attr]
    matrix = CoordinateMatrix(wrap.createCoordinateMatrix(entries._jdf, 0, 0))
    matrix.toRowMatrix().columnSimilarities()._java_matrix_wrapper._java_model.entries().count()


def with_itemcf(rounds: Rounds, *arguments: str) -> None:
    if _native.cluster_command(rounds, [*arguments, *JOB]) != 0:
        sys.exit("itemcf failed")


def seconds(work: Callable[..., None], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def total_score(spark: SparkSession, folder: Path, header: bool) -> float:
    rows = spark.read.csv(str(folder), header=header)
    return float(rows.selectExpr(f"sum(double({rows.columns[2]}))").collect()[0][0])


def compare(spark: SparkSession, args: argparse.Namespace, data: Path, folder: Path) -> str:
    job, ours, theirs = f"--input={data}", folder / "ours", folder / "theirs"
    alone = timing.run([args.binary, job, f"--output={folder}/alone", "--threads=2", *JOB]).seconds
    whole = seconds(with_itemcf, Rounds(spark), job, f"--output={ours}")
    over_sql = over_mllib = ""
    if "sql" in args.peers:
        over_sql = f"{seconds(with_sql, spark, data, theirs) / whole:.1f}"
        # Ties at the neighbour cut may fall differently, so the lists are compared by their scores.
        if abs(total_score(spark, ours, True) / total_score(spark, theirs, False) - 1) > 0.01:
            sys.exit("the scores differ from Spark SQL's")
    if "mllib" in args.peers:
        similar = seconds(with_itemcf, Rounds(spark), "similar", job, f"--output={folder}/similar")
        over_mllib = f"{seconds(with_mllib, spark, data) / similar:.1f}"
    return f"{whole:.1f} | {whole / alone:.1f} | {over_sql} | {over_mllib} |"


def shuffled(spark: SparkSession, data: Path, folder: Path, pieces: int) -> str:
    rounds, summary = Rounds(spark), folder / "summary.json"
    for name in ("groups", "tiles"):
        rounds.settings.set(f"spark.itemcf.{name}", str(pieces))
    with_itemcf(rounds, f"--input={data}", f"--output={folder}/lists", f"--summary={summary}")
    report = json.loads(summary.read_text())
    sent, pairs = (
        sum(stage["counters"].get(name, 0) for stage in report["stages"])
        for name in ("SENT_BYTES", "COOCCURRENCES")
    )
    return f"{report['read']['used'] / 1e6:.1f} | {pairs / 1e6:,.0f} | {sent / 1e6:,.0f} |"


def ask_spark(spark: SparkSession, path: str) -> Any:
    context = spark.sparkContext
    address = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/{path}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
        return json.load(page)


def slowest_task(spark: SparkSession, name: str) -> float:
    """Its time over the mean, in the stage's last round. Tasks that send nothing are left out."""
    rounds = [s for s in ask_spark(spark, "stages?status=complete") if s["name"] == name]
    last = max(stage["stageId"] for stage in rounds if stage["shuffleWriteBytes"])
    tasks = ask_spark(spark, f"stages/{last}/0/taskList?length=10000")
    times = [
        t["duration"] for t in tasks if t["taskMetrics"]["shuffleWriteMetrics"]["bytesWritten"]
    ]
    return float(max(times) * len(times) / sum(times))


def peak_mib(_: object) -> float:
    """Spark keeps an executor's Python worker from task to task."""
    import resource

    time.sleep(1)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def balance(spark: SparkSession, data: Path, folder: Path, memory: str) -> str:
    job = f"--input={data}", f"--output={folder}/lists", f"--memory={memory}"
    whole = seconds(with_itemcf, Rounds(spark), *job)
    fifth, seventh = (slowest_task(spark, s) for s in ("pairwiseSimilarity", "partialMultiply"))
    peak = max(spark.sparkContext.parallelize(range(2), 2).map(peak_mib).collect())
    return f"{whole:.1f} | {fifth:.2f} | {seventh:.2f} | {peak:,.0f} |"


def session() -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["SPARK_HOME"] = pyspark.__path__[0]
    settings: dict[str, str | int | float | bool | None] = {
        "spark.executor.memory": "4g",
        "spark.executor.memoryOverhead": "4g",
        "spark.sql.shuffle.partitions": 16,
        "spark.ui.showConsoleProgress": False,
    }
    builder = SparkSession.builder.master("local-cluster[2,1,4096]").config(map=settings)
    return builder.getOrCreate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["time", "balance", "shuffle"])
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["movies:0.02", "shop:0.05"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", default="sql,mllib", help="either, both, or none")
    parser.add_argument("--memory", default="256M", help="of each task, for balance")
    args = parser.parse_intermixed_args()
    with session() as spark, tempfile.TemporaryDirectory(dir=args.data) as scratch:
        small = inputs.generate(inputs.Generated("shop", 0.001, args.seed), args.data)
        with_itemcf(Rounds(spark), f"--input={small}", f"--output={scratch}/first")
        if args.what == "shuffle":
            print("| Data | Groups and tiles | Ratings, 10^6 | Item pairs, 10^6 | MB sent |")
        elif args.what == "balance":
            print("| Data | Seconds | Slowest / mean, stage 5 | Stage 7 | A worker's peak MiB |")
        else:
            with_sql(spark, small, Path(scratch, "first-sql"))
            print("| Data | Seconds | Over one machine | Spark SQL / itemcf | MLlib / similar |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for number, name in enumerate(args.sets):
            folder = Path(scratch, str(number))
            folder.mkdir()
            data = inputs.prepare(inputs.parse(name, args.seed), args.data, folder)
            if args.what == "time":
                print(f"| {name} | {compare(spark, args, data, folder)}", flush=True)
            elif args.what == "balance":
                print(f"| {name} | {balance(spark, data, folder, args.memory)}", flush=True)
            else:
                for pieces in (2, 4, 8):
                    sent = shuffled(spark, data, folder, pieces)
                    print(f"| {name} | {pieces} | {sent}", flush=True)


if __name__ == "__main__":
    main()
