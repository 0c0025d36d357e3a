"""Time a tuning trial beside irspack's, and EASE's solve beside NumPy's inverse, on two threads.

    tuning.py BINARY TRAIN.csv.gz [--trials 10] [--repeat 3]

TRAIN is headerless `user,item[,more]`. Each tuner searches its own ranges for nDCG@10, and trains
on about 81% of each user's items and scores 9%, as `itemcf tune` does by default. A trial's time
leaves out reading and splitting; the last column spreads itemcf's whole process over its trials,
with its reading and its two closing fits. EASE runs only where the catalogue is small.
"""

import argparse
import importlib
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import timing

THREADS = 2
EASE_MOST_ITEMS = 8000
HELD_OUT = 0.1
PEERS = {"rp3beta": "RP3betaRecommender", "ease": "DenseSLIMRecommender"}


def load(name: str) -> Any:
    """Import a library, whose thread pools are sized as it loads."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "IRSPACK_NUM_THREADS_DEFAULT"):
        os.environ[variable] = str(THREADS)
    return importlib.import_module(name)


def read_matrix(path: Path) -> Any:
    """Users by items, with 1 for each pair."""
    numpy = load("numpy")
    table = load("polars").read_csv(path, has_header=False, infer_schema=False, columns=[0, 1])
    users, items = (ids.rank("dense").to_numpy() - 1 for ids in table.unique().get_columns())
    return load("scipy.sparse").csr_matrix((numpy.ones(len(users)), (users, items)))


def itemcf(args: argparse.Namespace, command: str, *flags: str) -> Any:
    """The summary of one run."""
    with tempfile.TemporaryDirectory() as folder:
        files = ["-i", str(args.train), "-o", f"{folder}/result", "--summary", "-"]
        line = [args.binary, command, *files, "--boolean", "--threads", str(THREADS), *flags]
        return json.loads(timing.run(line).stdout)


def irspack_trial(matrix: Any, measure: str, trials: int) -> float:
    irspack, optuna = load("irspack"), load("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    load("irspack.default_logger").disable_default_handler()
    # irspack rounds each share down or up; one of each keeps about as many rows as itemcf does.
    split = partial(irspack.rowwise_train_test_split, test_ratio=HELD_OUT)
    seen, _ = split(matrix, random_state=0)
    train, held = split(seen, ceil_n_heldout=True, random_state=1)
    evaluator = irspack.Evaluator(held, cutoff=10, n_threads=THREADS)
    start = time.perf_counter()
    getattr(irspack, PEERS[measure]).tune(train, evaluator, n_trials=trials, tuning_random_seed=0)
    return (time.perf_counter() - start) / trials


def compare_trials(args: argparse.Namespace, matrix: Any, measures: list[str]) -> None:
    print("| Measure | Trials | irspack, s | itemcf, s | Ratio | itemcf's whole run, s a trial |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for measure in measures:
        flags = ("-s", measure, "--split", "random", "--test-size", str(HELD_OUT))
        summary = itemcf(args, "tune", *flags, "--trials", str(args.trials))
        count = len(summary["trials"])
        ours = sum(trial["seconds"] for trial in summary["trials"]) / count
        theirs, whole = irspack_trial(matrix, measure, count), summary["seconds"] / count
        figures = f"{theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} | {whole:.3f}"
        print(f"| {measure} | {count} | {figures} |", flush=True)


def compare_solves(args: argparse.Namespace, matrix: Any) -> None:
    """Both are in 64-bit numbers. itemcf's time also covers thinning the weights."""
    numpy, items = load("numpy"), matrix.shape[1]
    gram = (matrix.T @ matrix).toarray() + 200 * numpy.eye(items)
    ours, theirs = [], []
    for _ in range(args.repeat):
        stages = itemcf(args, "train", "-s", "ease")["stages"]
        ours.append(sum(stage["seconds"] for stage in stages if stage["name"] == "regression"))
        start = time.perf_counter()
        numpy.linalg.inv(gram)
        theirs.append(time.perf_counter() - start)
    solve, inverse = timing.typical(ours), timing.typical(theirs)
    print("\n| Items | numpy.linalg.inv, s | itemcf's regression, s | Ratio |")
    print("| ---: | ---: | ---: | ---: |")
    print(f"| {items} | {inverse:.3f} | {solve:.3f} | {inverse / solve:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary")
    parser.add_argument("train", type=Path)
    parser.add_argument("--trials", type=int, default=10, help="for each tuner (default 10)")
    parser.add_argument("--repeat", type=int, default=3, help="solves to time (default 3)")
    args = parser.parse_args()
    if min(args.trials, args.repeat) < 1:
        parser.error("--trials and --repeat must be at least 1")
    matrix = read_matrix(args.train)
    is_small = matrix.shape[1] <= EASE_MOST_ITEMS
    compare_trials(args, matrix, ["rp3beta", "ease"] if is_small else ["rp3beta"])
    if is_small:
        compare_solves(args, matrix)


if __name__ == "__main__":
    main()
