"""itemcf on a Spark cluster. Executors need no itemcf installed: the driver ships it.

    lists = itemcf.spark.recommend(frame, similarity="cosine", n=10)

Ratings are a DataFrame, a path or a list of paths. Keywords are the options of the `itemcf`
command, with `_` for `-`.
"""

import sys
from collections.abc import Sequence
from os import PathLike

from pyspark.sql import DataFrame, SparkSession

from .. import _native
from ._rounds import Rounds

__all__ = ["recommend", "similar", "train"]

_Path = str | PathLike[str]
_Ratings = DataFrame | _Path | Sequence[_Path]


def recommend(ratings: _Ratings, **options: object) -> DataFrame:
    """A list for every user, as rows of user, item, score and rank."""
    return _lists("recommend", ratings, options)


def similar(ratings: _Ratings, **options: object) -> DataFrame:
    """Each item's most similar items, a row for each."""
    return _lists("similar", ratings, options)


def train(ratings: _Ratings, output: _Path, **options: object) -> None:
    """Write a model file, for `itemcf.load` or `itemcf serve`."""
    _native.cluster_train(*_prepare(ratings), {"output": output, **options})


def main() -> int:
    """The `itemcf-spark` command, for `spark-submit`."""
    arguments = sys.argv[1:]
    if not arguments or {"-h", "--help", "-V", "--version"} & set(arguments):
        return _native.command(arguments)
    with SparkSession.builder.appName("itemcf").getOrCreate() as session:
        return _native.cluster_command(Rounds(session), arguments)


def _lists(call: str, ratings: _Ratings, options: dict[str, object]) -> DataFrame:
    rounds, paths = _prepare(ratings)
    return rounds.frame(*_native.cluster_lists(rounds, call, paths, options))


def _prepare(ratings: _Ratings) -> tuple[Rounds, Sequence[_Path] | None]:
    if isinstance(ratings, DataFrame):
        return Rounds(ratings.sparkSession, ratings), None
    paths = [ratings] if isinstance(ratings, str | PathLike) else ratings
    return Rounds(SparkSession.builder.getOrCreate()), paths
