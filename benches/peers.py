#!/usr/bin/env python3
"""Run the whole item-based recommendation job with another library, and time it.

    peers.py PEER INPUT.csv OUTPUT [--k 100] [--n 10] [--binary]

The job: read headerless `user,item[,rating[,timestamp]]` with integer ids, keep
each item's K nearest neighbours by cosine, score a candidate by the sum of
rating * similarity over the user's history, and write the N best unseen items
per user, best first, as `user,item,score`. Each peer is driven by the fastest
route found, which is not always the documented one. Phase times go to standard
output as one JSON object; library imports are timed apart, as `import`.

The peers agree up to ties.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Thread pools are sized when a library loads, so this comes before the imports.
THREADS = 2
for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[variable] = str(THREADS)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import polars as pl
import scipy.sparse as sp

# Put on the similarity diagonal, this sinks seen items below any threshold,
# which is cheaper than looking each candidate up in the history.
SEEN = -1e12


@dataclass
class Job:
    """What to run, and the time each phase took."""

    input: Path
    output: Path
    k: int
    n: int
    binary: bool
    max_users: int | None
    wall: dict[str, float] = field(default_factory=dict)
    cpu: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Time a phase, and log it at once so a run that is cut short still tells."""
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.wall[name] = round(time.perf_counter() - wall, 3)
        self.cpu[name] = round(time.process_time() - cpu, 3)
        print(f"{name}: {self.wall[name]} s, {self.cpu[name]} s CPU", file=sys.stderr)

    def load(self, *modules: str) -> list[Any]:
        with self.phase("import"):
            return [importlib.import_module(module) for module in modules]


@dataclass(frozen=True)
class Ratings:
    """A users-by-items matrix and the external id of each row and column."""

    matrix: sp.csr_matrix
    users: NDArray[Any]
    items: NDArray[Any]

    def to_score(self, job: Job) -> sp.csr_matrix:
        return self.matrix if job.max_users is None else self.matrix[: job.max_users]


@dataclass(frozen=True)
class TopN:
    """Recommendations as parallel columns of row index, column index and score."""

    user: NDArray[Any]
    item: NDArray[Any]
    score: NDArray[Any]


def read_table(job: Job) -> pl.DataFrame:
    columns = [("user", pl.Int64), ("item", pl.Int64), ("rating", pl.Float32), ("time", pl.String)]
    with job.input.open() as lines:
        schema = pl.Schema(columns[: lines.readline().count(",") + 1])
    rated = "rating" in schema and not job.binary
    rating = pl.col("rating") if rated else pl.lit(1, pl.Float32)
    scan = pl.scan_csv(job.input, has_header=False, quote_char=None, schema=schema)
    return scan.select("user", "item", rating=rating).collect(engine="streaming")


def index_ids(ids: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct ids and each row's position among them."""
    if ids.min() < 0 or ids.max() > 4 * len(ids):
        distinct, position = np.unique(ids, return_inverse=True)
        return distinct, position.astype(np.int32)
    present = np.zeros(ids.max() + 1, dtype=np.bool_)
    present[ids] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[ids]


def read_ratings(job: Job) -> Ratings:
    with job.phase("read"):
        table = read_table(job)
        users, rows = index_ids(table.drop_in_place("user").to_numpy())
        items, columns = index_ids(table.drop_in_place("item").to_numpy())
        values = table.drop_in_place("rating").to_numpy()
        matrix = sp.csr_matrix((values, (rows, columns)), shape=(len(users), len(items)))
        return Ratings(matrix, users, items)


def write_top(job: Job, ratings: Ratings, top: TopN) -> None:
    with job.phase("write"):
        columns = {
            "user": ratings.users[top.user],
            "item": ratings.items[top.item],
            "score": top.score.astype(np.float32, copy=False),
        }
        pl.DataFrame(columns).write_csv(job.output, include_header=False, quote_style="never")


def from_dense(items: NDArray[Any], scores: NDArray[Any]) -> TopN:
    """Flatten users-by-N arrays, dropping the padding, whose score is 0."""
    keep = scores > 0
    users = np.repeat(np.arange(len(items), dtype=np.int32), keep.sum(axis=1))
    return TopN(users, items[keep], scores[keep])


def unit_columns(matrix: sp.csr_matrix, dtype: type[np.floating[Any]]) -> sp.csr_matrix:
    norms = np.sqrt(np.bincount(matrix.indices, np.square(matrix.data))).astype(dtype)
    data = matrix.data / norms[matrix.indices]
    return sp.csr_matrix((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def sink_seen(similarity: sp.csr_matrix) -> sp.csr_matrix:
    return similarity + SEEN * sp.identity(similarity.shape[0], np.float32, format="csr")


def run_sparse_dot_topn(job: Job) -> None:
    (library,) = job.load("sparse_dot_topn")
    ratings = read_ratings(job)
    with job.phase("fit"):
        unit = unit_columns(ratings.matrix, np.float32)
        similarity = sink_seen(
            library.sp_matmul_topn(unit.T.tocsr(), unit, job.k + 1, n_threads=THREADS)
        )
        del unit
    with job.phase("recommend"):
        best = library.sp_matmul_topn(
            ratings.to_score(job), similarity, job.n, threshold=0.0, sort=True, n_threads=THREADS
        )
        users = np.repeat(np.arange(best.shape[0], dtype=np.int32), np.diff(best.indptr))
    write_top(job, ratings, TopN(users, best.indices, best.data))


def run_similaripy(job: Job) -> None:
    (library,) = job.load("similaripy")
    ratings = read_ratings(job)
    # Column blocking is off: on the `shop` shape it costs more than it saves.
    options = {"verbose": False, "num_threads": THREADS, "block_size": None}
    with job.phase("fit"):
        unit = unit_columns(ratings.matrix, np.float32)
        similarity = sink_seen(
            sp.csr_matrix(
                library.dot_product(unit.T, unit, k=job.k + 1, format_output="csr", **options)
            )
        )
        del unit
    with job.phase("recommend"):
        # The COO result has exactly N slots per user, in heap order.
        best = library.dot_product(ratings.to_score(job), similarity, k=job.n, **options)
        width = min(job.n, len(ratings.items))
        items, scores = best.col.reshape(-1, width), best.data.reshape(-1, width)
        order = np.argsort(-scores, axis=1)
        top = from_dense(np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1))
    write_top(job, ratings, top)


def run_implicit(job: Job) -> None:
    (library,) = job.load("implicit.nearest_neighbours")
    ratings = read_ratings(job)
    with job.phase("fit"):
        model = library.ItemItemRecommender(K=job.k + 1, num_threads=THREADS)
        model.fit(unit_columns(ratings.matrix, np.float64), show_progress=False)
    with job.phase("recommend"):
        # `model.recommend` slices a SciPy row per user and holds one lock, so
        # each thread calls a scorer of its own instead.
        history = ratings.to_score(job)
        offsets, indices, data = history.indptr, history.indices, history.data
        count = history.shape[0]
        items = np.zeros((count, job.n), dtype=np.int32)
        scores = np.zeros((count, job.n), dtype=np.float32)

        def score(thread: int) -> None:
            scorer = library.NearestNeighboursScorer(model.similarity) if thread else model.scorer
            for user in range(thread * count // THREADS, (thread + 1) * count // THREADS):
                found, values = scorer.recommend(offsets[user : user + 2], indices, data, job.n)
                items[user, : len(found)] = found
                scores[user, : len(found)] = values

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(score, range(THREADS)))
        top = from_dense(items, scores)
    write_top(job, ratings, top)


PEERS: dict[str, Callable[[Job], None]] = {
    "implicit": run_implicit,
    "similaripy": run_similaripy,
    "sparse_dot_topn": run_sparse_dot_topn,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--k", type=int, default=100, help="neighbours per item")
    parser.add_argument("--n", type=int, default=10, help="recommendations per user")
    parser.add_argument("--binary", action="store_true", help="treat every rating as 1")
    parser.add_argument("--max-users", type=int, help="recommend for this many users only")
    args = parser.parse_args()

    job = Job(args.input, args.output, args.k, args.n, args.binary, args.max_users)
    PEERS[args.peer](job)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    report = {
        "peer": args.peer,
        **job.wall,
        "total": round(sum(job.wall.values()) - job.wall["import"], 3),
        "cpu": job.cpu | {"total": round(sum(job.cpu.values()) - job.cpu["import"], 3)},
        "peak_rss_mib": peak >> (20 if sys.platform == "darwin" else 10),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
