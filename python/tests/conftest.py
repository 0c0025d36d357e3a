"""The ratings that most tests share, and the command that they are checked against."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import itemcf

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("itemcf"))


def run(*arguments):
    """What the command prints."""
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, check=True).stdout


def table_of(*arguments):
    return pq.read_table(io.BytesIO(run(*arguments, "--output=-", "--format=parquet")))


def summary_of(*arguments):
    return json.loads(run(*arguments, "--summary=-"))


@pytest.fixture(scope="session")
def frame():
    """Enough rows for several batches and splits, with repeats that only the times decide."""
    random, rows = np.random.default_rng(1), 70_000
    return pd.DataFrame(
        {
            "user": random.integers(0, 3000, rows),
            "item": (random.random(rows) ** 2 * 400).astype(int),
            "rating": random.integers(1, 11, rows) / 2,
            "timestamp": 1_600_000_000 + random.permutation(rows),
        }
    )


@pytest.fixture(scope="session")
def csv(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "ratings.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def model_file(csv):
    path = csv.with_name("model.itemcf")
    run("train", "--input", csv, "--output", path)
    return path


@pytest.fixture(scope="session")
def model(csv):
    return itemcf.fit(csv)


@pytest.fixture(scope="session")
def example():
    return itemcf.fit(ROOT / "data/item.csv", similarity="cooccurrence")
