#!/usr/bin/env python3
"""Check itemcf's cosine results, and exit with status 1 if they are wrong.

Libraries break ties at the neighbour cut differently, which changes scores, so the share of
scores that match the peer's is only reported. The verdict comes from two checks that ties
cannot upset: sampled neighbour lists against cosines in float64, and sampled recommendations
against sums over itemcf's own neighbour lists.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

NEIGHBORS = 100
TOP = 10
SAMPLE = 200
COSINE_TOLERANCE = 1e-5  # absolute
SCORE_TOLERANCE = 1e-4  # relative


@dataclass(frozen=True)
class Ratings:
    """A users-by-items matrix and the id of each row and column, in ascending order."""

    matrix: sp.csr_array
    users: Ints
    items: Ints


def read_ratings(path: Path) -> Ratings:
    scan = pl.scan_csv(path, has_header=False, infer_schema=False)
    rating = pl.nth(2) if len(scan.collect_schema()) > 2 else pl.lit(1)
    table = scan.select(
        user=pl.nth(0).cast(pl.Int64), item=pl.nth(1).cast(pl.Int64), rating=rating.cast(pl.Float64)
    ).collect(engine="streaming")
    users, rows = np.unique(table["user"].to_numpy(), return_inverse=True)
    items, columns = np.unique(table["item"].to_numpy(), return_inverse=True)
    matrix = sp.csr_array((table["rating"].to_numpy(), (rows, columns)))
    if matrix.nnz != table.height or matrix.data.min() <= 0:
        sys.exit(f"{path}: a repeated pair or a rating of 0 or less makes the programs differ")
    return Ratings(matrix, users, items)


def read_lists(path: Path, owners: Ints) -> pl.DataFrame:
    """The rows of an itemcf CSV that belong to these users or items, in file order."""
    schema = {"owner": pl.Int64, "item": pl.Int64, "score": pl.Float64, "rank": pl.Int64}
    scan = pl.scan_csv(path, has_header=False, skip_rows=1, schema=pl.Schema(schema))
    return scan.filter(pl.col("owner").is_in(owners.tolist())).collect(engine="streaming")


def sample(rng: np.random.Generator, rows: sp.csr_array) -> Ints:
    """Draw half the rows by their length: long ones are rare, and take other code paths."""
    lengths = np.diff(rows.indptr)
    if len(lengths) <= SAMPLE:
        return np.arange(len(lengths))
    chance = (lengths / lengths.sum() + 1 / len(lengths)) / 2
    return rng.choice(len(lengths), SAMPLE, replace=False, p=chance)


def fault(
    listed: pl.DataFrame, items: Ints, truth: Floats, n: int, *, rtol: float = 0, atol: float = 0
) -> str | None:
    """Say why `listed` is not a top n of the positive values in `truth`, if it is not."""
    best = np.sort(truth[truth > 0])[::-1][:n]
    ids, scores = listed["item"].to_numpy(), listed["score"].to_numpy()
    if len(ids) != len(best):
        return f"has {len(ids)} entries, not {len(best)}"
    if listed["rank"].to_list() != list(range(1, len(ids) + 1)):
        return "has ranks that do not count up from 1"
    columns = np.searchsorted(items, ids).clip(max=len(items) - 1)
    if len(set(ids)) != len(ids) or (items[columns] != ids).any() or (truth[columns] <= 0).any():
        return "lists an item twice, or one that is no candidate"
    for what, expected in (("rank", best), ("item", truth[columns])):
        wrong = np.flatnonzero(~np.isclose(scores, expected, rtol=rtol, atol=atol))
        if len(wrong):
            at = wrong[0]
            return f"has {scores[at]} at rank {at + 1}, but that {what} is worth {expected[at]}"
    return None


def check_neighbors(
    ratings: Ratings, similar: Path, rng: np.random.Generator
) -> dict[str, str | None]:
    by_item = ratings.matrix.T.tocsr()
    norms = np.sqrt(by_item.power(2).sum(axis=1))
    chosen = sample(rng, by_item)
    lists = read_lists(similar, ratings.items[chosen])
    faults = {}
    for row, item in zip(chosen, ratings.items[chosen], strict=True):
        cosines = (by_item[[row]] @ ratings.matrix).toarray()[0] / (norms[row] * norms)
        cosines[row] = 0
        listed = lists.filter(owner=item)
        faults[f"item {item}"] = fault(
            listed, ratings.items, cosines, NEIGHBORS, atol=COSINE_TOLERANCE
        )
    return faults


def check_scores(
    ratings: Ratings, similar: Path, ours: Path, rng: np.random.Generator
) -> dict[str, str | None]:
    chosen = sample(rng, ratings.matrix)
    items = ratings.items
    neighbors = read_lists(similar, items[np.unique(ratings.matrix[chosen].indices)])
    pairs = tuple(np.searchsorted(items, neighbors[side].to_numpy()) for side in ("owner", "item"))
    similarity = sp.csr_array((neighbors["score"].to_numpy(), pairs), shape=(len(items),) * 2)
    lists = read_lists(ours, ratings.users[chosen])
    faults = {}
    for row, user in zip(chosen, ratings.users[chosen], strict=True):
        history = ratings.matrix[[row]]
        scores = (history @ similarity).toarray()[0]
        scores[history.indices] = 0
        listed = lists.filter(owner=user)
        faults[f"user {user}"] = fault(listed, items, scores, TOP, rtol=SCORE_TOLERANCE)
    return faults


def share_agreeing(ours: Path, theirs: Path) -> float:
    """Of the (user, rank) places that either file fills, the share with the same score."""
    schema = pl.Schema({"user": pl.Int64, "item": pl.Int64, "score": pl.Float32})
    left = pl.scan_csv(ours, schema_overrides=schema).select("user", "rank", "score")
    right = pl.scan_csv(theirs, has_header=False, schema=schema, raise_if_empty=False).select(
        "user", rank=pl.int_range(1, pl.len() + 1).over("user"), peer="score"
    )
    close = (pl.col("score") - pl.col("peer")).abs() <= SCORE_TOLERANCE * pl.col("peer").abs()
    places = left.cast({"rank": pl.Int64}).join(right, on=["user", "rank"], how="full")
    return float(places.select(close.fill_null(False).mean().fill_null(1)).collect().item())


def report(claim: str, faults: dict[str, str | None]) -> bool:
    wrong = [f"{owner} {why}" for owner, why in faults.items() if why]
    verdict = f" **Wrong:** {wrong[0]}." if wrong else ""
    print(f"- {len(faults) - len(wrong)} of {len(faults)} sampled {claim}.{verdict}")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, help="the ratings")
    parser.add_argument("similar", type=Path, help=f"CSV from `itemcf similar -n {NEIGHBORS}`")
    parser.add_argument("ours", type=Path, help="CSV from itemcf")
    parser.add_argument("theirs", type=Path, help="CSV from peers.py")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    share = share_agreeing(args.ours, args.theirs)
    print(f"- {share:.2%} of (user, rank) scores match {args.theirs.stem}'s; ties change some.")
    ratings = read_ratings(args.input)
    rng = np.random.default_rng(args.seed)
    neighbors = check_neighbors(ratings, args.similar, rng)
    scores = check_scores(ratings, args.similar, args.ours, rng)
    verdicts = [
        report("neighbour lists match cosines recomputed in float64", neighbors),
        report("users' lists match sums over itemcf's own neighbours", scores),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
