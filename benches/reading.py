#!/usr/bin/env python3
"""Time the whole job, and stages 1 and 2 against Polars, on one table in several forms.

    reading.py BINARY RATINGS.csv

RATINGS is headerless `user,item,rating,timestamp` from generate.py. The other forms are written
beside it. Polars reads all four columns and encodes the two of ids as categoricals.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "2"

import polars as pl

NAMES = ["user", "item", "rating", "timestamp"]
REPEATS = 3


def as_uuids(table: pl.DataFrame, column: str) -> pl.Expr:
    ids = table[column].unique()
    spelt = [str(uuid.uuid5(uuid.NAMESPACE_OID, f"{column}{number}")) for number in ids]
    return pl.col(column).replace_strict(ids, spelt)


def write_forms(plain: Path) -> dict[str, Path]:
    table = pl.read_csv(plain, has_header=False, new_columns=NAMES)
    writers: dict[str, Callable[[Path], None]] = {
        "header.csv": table.write_csv,
        "quotes.csv": lambda path: table.write_csv(path, quote_style="always"),
        "uuid.csv": lambda path: table.with_columns(
            as_uuids(table, "user"), as_uuids(table, "item")
        ).write_csv(path),
        "parquet": table.write_parquet,
    }
    forms = {"plain": plain}
    for ending, write in writers.items():
        path = forms[ending.removesuffix(".csv")] = plain.with_suffix(f".{ending}")
        if not path.exists():
            write(path)
    return forms


def time_polars(form: str, path: Path) -> float:
    start = time.perf_counter()
    if form == "parquet":
        scan = pl.scan_parquet(path)
    else:
        ids = {"user": pl.Categorical, "item": pl.Categorical}
        scan = pl.scan_csv(
            path, has_header=form != "plain", new_columns=NAMES, schema_overrides=ids
        )
    encoded = pl.col("user", "item").cast(pl.String).cast(pl.Categorical)
    (scan.with_columns(encoded) if form == "parquet" else scan).collect(engine="streaming")
    return time.perf_counter() - start


def time_itemcf(binary: str, path: Path) -> tuple[float, float]:
    """The whole process, and stages 1 and 2."""
    command = [binary, "--input", str(path), "--output", str(path.with_name("lists.csv"))]
    command += ["--overwrite", "--quiet", "--summary", "-", "--threads", "2"]
    command += ["--similarity", "cosine", "--max-user-items", "0"]
    start = time.perf_counter()
    summary = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - start, sum(stage["seconds"] for stage in summary["stages"][:2])


def main() -> None:
    binary, plain = sys.argv[1:]
    print("| Form | Whole job, s | Over plain | Stages 1 and 2, s | Polars, s |")
    print("| --- | ---: | ---: | ---: | ---: |")
    plain_time = None
    for form, path in write_forms(Path(plain)).items():
        runs = [(*time_itemcf(binary, path), time_polars(form, path)) for _ in range(REPEATS)]
        whole, reading, polars = map(min, zip(*runs, strict=True))
        plain_time = plain_time or whole
        print(
            f"| {form} | {whole:.2f} | {whole / plain_time:.2f}x | {reading:.2f} | {polars:.2f} |"
        )


if __name__ == "__main__":
    main()
