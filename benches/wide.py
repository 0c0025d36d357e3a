"""Time every feature once, to find the slow ones.

    wide.py jobs BINARY DIR [SET ...]     seconds, by command and in Python
    wide.py spark BINARY DIR [SET]        seconds on Spark, which needs that extra
    wide.py queries BINARY DIR [SET ...]  microseconds, in Python, over HTTP and by command

It needs the itemcf package, and Polars.
"""

import argparse
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import inputs
import itemcf

Options = dict[str, Any]

MEASURES = "cosine cooccurrence loglikelihood tanimoto cityblock pearson euclidean rp3beta bm25"
# Each has an input file, the options of fitting, and those of listing.
FEATURES: dict[str, tuple[str, Options, Options]] = {
    "Defaults": ("plain.csv", {}, {}),
    **{f"`{name}`": ("plain.csv", {"similarity": name}, {}) for name in MEASURES.split()},
    "`ease`, 2,000 items": ("popular.csv", {"similarity": "ease"}, {}),
    "Text ids": ("text.csv", {}, {}),
    "Boolean": ("plain.csv", {"boolean": True}, {}),
    "Fractional ratings, cosine": ("fractional.csv", {"similarity": "cosine"}, {}),
    "Three users have every item": ("huge.csv", {}, {}),
    "Users and items swapped": ("swapped.csv", {}, {}),
    "k = 1000": ("plain.csv", {"neighbors": 1000}, {}),
    "n = 500": ("plain.csv", {}, {"top": 500}),
    "`--memory 64M`": ("plain.csv", {"memory": "64M"}, {"memory": "64M"}),
    "`--scoring average`": ("plain.csv", {"scoring": "average"}, {}),
    "`--half-life`": ("plain.csv", {"half_life": "300d"}, {}),
    "`--where`": ("plain.csv", {"where": "rating>0"}, {}),
    "`--only-items`, `--fill`": ("plain.csv", {}, {"only_items": "items", "fill": "popular"}),
    "`--only-users`": ("plain.csv", {}, {"only_users": "users"}),
    "`--exclude-pairs`": ("plain.csv", {}, {"exclude_pairs": "pairs"}),
    "`--explain`": ("plain.csv", {}, {"explain": True}),
    "From ISO dates": ("dates.csv", {}, {}),
    "From gzip": ("plain.csv.gz", {}, {}),
    "From JSON Lines": ("plain.jsonl", {}, {}),
    "From Parquet": ("plain.parquet", {}, {}),
}
MAHOUT = "-i bare.csv -o out -s SIMILARITY_LOGLIKELIHOOD"
COMMANDS = {
    **{
        f"To {name}": f"-i plain.csv -o out --format {name}"
        for name in ("csv", "jsonl", "parquet", "sequencefile")
    },
    "`--keep-stages`": "-i plain.csv -o out --keep-stages kept",
    "`similar`": "similar -i plain.csv -o out",
    "`train`": "train -i plain.csv -o model",
    "`recommend`": "recommend --model model -o out",
    "`evaluate`": "evaluate -i plain.csv",
    "`recommenditembased`": f"recommenditembased {MAHOUT}",
    "`itemsimilarity`": f"itemsimilarity {MAHOUT}",
    "`count`": "count --column item plain.csv out",
    "`wordcount`": "wordcount text.csv out",
    "`convert` to zstd": "convert --compress zstd plain.csv out",
}
QUERIES = 1000


def write_shapes(source: Path, binary: str) -> pl.DataFrame:
    """The same rows in every shape and format, in the current folder."""
    names = ["user", "item", "rating", "timestamp"]
    rows = pl.read_csv(source, has_header=False, new_columns=names)
    user, item, rating, timestamp = map(pl.col, names)
    items = rows.group_by("item").len().sort("len", "item", descending=True).select("item")
    bots = rows.head(3).drop("item").with_columns(user=-pl.int_range(1, 4)).join(items, how="cross")
    shapes = {
        "plain": rows,
        "popular": rows.join(items.head(2000), on="item", maintain_order="left"),
        "text": rows.with_columns(
            user=pl.format("{}@example.com", user.hash()), item=pl.format("SKU-{}", item.hash())
        ),
        "fractional": rows.with_columns(rating=(rating + timestamp % 997 / 997).round(3)),
        "huge": pl.concat([rows, bots.select(names)]),
        "swapped": rows.with_columns(user=item, item=user),
        "dates": rows.with_columns(timestamp=pl.from_epoch(timestamp)),
    }
    for name, shape in shapes.items():
        shape.write_csv(f"{name}.csv")
    rows.write_csv("bare.csv", include_header=False)
    rows.write_ndjson("plain.jsonl")
    rows.write_parquet("plain.parquet")
    subprocess.run([binary, "convert", "--quiet", "plain.csv", "plain.csv.gz"], check=True)
    users = rows.select("user").unique().sort("user")
    pairs = rows.select(user, item.shift(1000)).drop_nulls().gather_every(10)
    lists = {"items": items.gather_every(100), "users": users.gather_every(100), "pairs": pairs}
    for name, ids in lists.items():
        ids.write_csv(name, include_header=False)
    return rows


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def by_command(binary: str, arguments: list[str]) -> float:
    subprocess.run(["rm", "-rf", "out", "kept"], check=True)
    command = [binary, *arguments, "--quiet"]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def as_flags(options: Options) -> list[str]:
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def in_python(path: str, fitting: Options, listing: Options) -> object:
    paths = {name: Path(file) for name, file in listing.items() if Path(str(file)).is_file()}
    return itemcf.fit(path, **fitting).recommend_all(None, **listing | paths)


def time_jobs(binary: str, rows: pl.DataFrame) -> Iterator[tuple[str, str]]:
    for name, (path, fitting, listing) in FEATURES.items():
        flags = as_flags(fitting | listing) + ["--format=csv"] * ("explain" in listing)
        command = by_command(binary, ["-i", path, "-o", "out", *flags])
        yield name, f"{command:.2f}, {seconds(partial(in_python, path, fitting, listing)):.2f}"
    for name, line in COMMANDS.items():
        yield name, f"{by_command(binary, line.split()):.2f}"


def time_on_spark(binary: str, rows: pl.DataFrame) -> Iterator[tuple[str, str]]:
    from itemcf.spark._rounds import Rounds
    from on_spark import session

    def job(path: str, flags: list[str]) -> None:
        subprocess.run(["rm", "-rf", "out"], check=True)
        if itemcf._native.cluster_command(Rounds(spark), ["-i", path, "-o", "out", "-q", *flags]):
            sys.exit("itemcf failed")

    with session() as spark:
        job("popular.csv", [])
        for name, (path, fitting, listing) in FEATURES.items():
            if "explain" not in listing:
                yield name, f"{seconds(partial(job, path, as_flags(fitting | listing))):.1f}"


@contextmanager
def served(binary: str) -> Iterator[http.client.HTTPConnection]:
    command = [binary, "serve", "--model", "model", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            address = server.stderr.readline().partition("http://")[2].split()[0]
            yield http.client.HTTPConnection(address.rstrip("/"))
        finally:
            server.terminate()


def over_http(connection: http.client.HTTPConnection, **query: Any) -> None:
    if "item" in query:
        connection.request("GET", f"/v1/items/{query['item']}/similar")
    else:
        query |= {"history": [{"item": item} for item in query.get("history", [])]}
        body, headers = json.dumps(query).encode(), {"content-type": "application/json"}
        connection.request("POST", "/v1/recommendations", body, headers)
    response = connection.getresponse()
    if not response.read() or response.status != 200:
        sys.exit(f"the server answered {response.status} to {query}")


def time_queries(binary: str, rows: pl.DataFrame) -> Iterator[tuple[str, str]]:
    by_command(binary, COMMANDS["`train`"].split())
    users, items = (
        rows[name]
        .unique()
        .sort()
        .sample(QUERIES, with_replacement=True, seed=1)
        .cast(str)
        .to_list()
        for name in ("user", "item")
    )
    extras: dict[str, Options] = {
        "user": {},
        "n = 500": {"n": 500},
        "explain": {"explain": True},
        "exclude 100": {"exclude": items[:100]},
        "only 100, fill": {"only": items[:100], "fill": "popular"},
    }
    kinds = {name: [{"user": user, **extra} for user in users] for name, extra in extras.items()}
    kinds["basket of 3"] = [{"history": items[at : at + 3]} for at in range(QUERIES)]
    kinds["similar"] = [{"item": item} for item in items]
    model = itemcf.load("model")
    with served(binary) as connection:
        for name, queries in kinds.items():
            ask: Callable[..., object] = model.similar if name == "similar" else model.recommend
            ways: list[Callable[..., object]] = [ask, partial(over_http, connection)]
            times = [[seconds(partial(way, **query)) for query in queries] for way in ways]
            yield name, ", ".join(f"{1e6 * statistics.median(some):.0f}" for some in times)
    command = by_command(binary, ["recommend", "--model", "model", "--user", users[0]])
    yield "user, by command", f"{1e6 * command:,.0f}"


MODES = {"jobs": time_jobs, "spark": time_on_spark, "queries": time_queries}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=list(MODES))
    parser.add_argument("binary", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["shop:0.005", "movies:0.25", "shop:0.1"])
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", itemcf.DataWarning)
    measure, table = MODES[args.what], dict[str, list[str]]()
    start = Path.cwd()
    for name in args.sets:
        with tempfile.TemporaryDirectory(dir=args.data.resolve()) as folder:
            source = inputs.prepare(
                inputs.parse(name, args.seed), args.data.resolve(), Path(folder)
            )
            os.chdir(folder)
            for feature, times in measure(args.binary, write_shapes(source, args.binary)):
                print(name, feature, times, file=sys.stderr)
                table.setdefault(feature, []).append(times)
            os.chdir(start)
    print("| |", " | ".join(f"`{name}`" for name in args.sets), "|")
    print("| --- |" + " ---: |" * len(args.sets))
    for feature, cells in table.items():
        print(f"| {feature} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
