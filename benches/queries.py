#!/usr/bin/env python3
"""Time one user's top 10 and the fit, from Python, beside other libraries on two threads.

    queries.py RATINGS.csv

The file is headerless `user,item[,rating[,timestamp]]` with integer ids, as generate.py writes it.
Every model is cosine with 100 neighbours, from whole histories. It needs requirements.txt, pandas
and the itemcf package. Fits run in this process, and `itemcf train` in one of its own.
"""

from __future__ import annotations

import argparse
import importlib
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# It sizes the thread pools, which must happen before the numeric libraries load.
import peers

# isort: split
import numpy as np
import polars as pl

import itemcf
import timing

K, N = 100, 10
OPTIONS = {"similarity": "cosine", "neighbors": K, "max_user_items": 0, "threads": peers.THREADS}
# Each library answers this many users in its turn, so that a busy spell falls on both.
TURN = 500


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    kept = work()
    elapsed = time.perf_counter() - start
    del kept
    return elapsed


def job(path: Path, output: Path) -> peers.Job:
    """A peer's job whose lists, which are not timed here, are for one user."""
    return peers.Job(path, output, K, N, binary=False, max_users=1)


def compare_queries(model: itemcf.Model, ratings: peers.Ratings, count: int) -> None:
    library = importlib.import_module("implicit.nearest_neighbours")
    # implicit counts an item among its own K neighbours, so it has one fewer to add up.
    peer = library.CosineRecommender(K=K, num_threads=peers.THREADS)
    matrix = ratings.matrix.astype(np.float64)
    peer.fit(matrix, show_progress=False)

    calls: dict[str, Callable[[int], Callable[[], Any]]] = {
        "itemcf": lambda row: partial(model.recommend, int(ratings.users[row]), N),
        "implicit": lambda row: partial(peer.recommend, row, matrix[row], N),
    }
    rows = np.random.default_rng(1).integers(0, len(ratings.users), TURN + count).tolist()
    times: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, len(rows), TURN):
        for name, prepare in calls.items():
            prepared = [prepare(row) for row in rows[start : start + TURN]]
            times[name] += map(seconds, prepared)

    # The first turn warms up.
    ours, theirs = (np.percentile(times[name][TURN:], [50, 99]) * 1e6 for name in calls)
    print(f"| Top {N} of {count} users | itemcf, µs | implicit, µs | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    for name, our, their in zip(("median", "99th percentile"), ours, theirs, strict=True):
        print(f"| {name} | {our:.1f} | {their:.1f} | {their / our:.1f} |")


def compare_fits(path: Path, frame: pl.DataFrame, folder: Path, runs: int) -> None:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    train = [sys.executable, "-m", "itemcf", "train", f"-i{path}", f"-o{folder / 'model'}", *flags]

    def fit(ratings: Any) -> Callable[[], float]:
        return partial(seconds, partial(itemcf.fit, ratings, quiet=True, **OPTIONS))

    def peer_fit(name: str) -> float:
        timed = job(path, folder / "lists.csv")
        peers.PEERS[name](timed)
        return timed.wall["fit"]

    fits: dict[str, Callable[[], float]] = {
        "itemcf.fit, Polars": fit(frame),
        "itemcf.fit, pandas": fit(frame.to_pandas()),
        "itemcf.fit, CSV": fit(path),
        "itemcf train, CSV to a file": lambda: timing.run(train).seconds,
        **{f"{name}, from a ready matrix": partial(peer_fit, name) for name in peers.PEERS},
    }
    rounds = [{name: measure() for name, measure in fits.items()} for _ in range(runs)]
    typical = {name: timing.typical([times[name] for times in rounds]) for name in fits}
    print("\n| Fit | Seconds | Ratio to Polars |\n| --- | ---: | ---: |")
    for name, taken in typical.items():
        print(f"| {name} | {taken:.2f} | {taken / typical['itemcf.fit, Polars']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--queries", type=int, default=20_000, help="users to ask for")
    parser.add_argument("--runs", type=int, default=3, help="of each fit; 0 for only the queries")
    args = parser.parse_args()

    frame = pl.read_csv(args.ratings, has_header=False)
    frame.columns = ["user", "item", "rating", "timestamp"][: frame.width]
    with tempfile.TemporaryDirectory() as folder:
        ratings = peers.read_ratings(job(args.ratings, Path(folder)))
        compare_queries(itemcf.fit(frame, quiet=True, **OPTIONS), ratings, args.queries)
        del ratings
        if args.runs:
            compare_fits(args.ratings, frame, Path(folder), args.runs)


if __name__ == "__main__":
    main()
