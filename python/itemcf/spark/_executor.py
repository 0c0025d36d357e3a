"""What runs on executors. It is pickled whole, and so imports nothing of itemcf."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pyspark import SparkFiles, TaskContext

# The shipped folder's name, the round's description, and the threads of a task.
Orders = tuple[str, bytes, int]
# A receiver, and a parcel for it.
Letter = tuple[int, bytes]

MODULE_FILE = "_native.abi3.so"
# How much of a DataFrame's partition a task takes at a time.
PIECE_BYTES = 32 << 20


def driver_partitions(receivers: int) -> range:
    """The driver fetches its mail a partition at a time, so a larger round gives it more."""
    return range(receivers, receivers + 1 + receivers // 8)


def run(
    orders: Orders, tasks: int, receivers: int, index: int, mail: Iterable[Letter]
) -> Iterator[Letter]:
    if index >= tasks:
        return
    task = _start(orders, index, mail)
    task.run(receivers)
    yield from _letters(task, index, receivers)


def read_table(
    orders: Orders, names: list[str], receivers: int, batches: Iterable[Any]
) -> Iterator[Any]:
    import pyarrow as pa

    context = TaskContext.get()
    index = context.partitionId() if context else 0
    task = _start(orders, index, ())
    for piece in _pieces(batches):
        task.run(receivers, pa.Table.from_batches(piece).rename_columns(names))
        for receiver, parcel in _letters(task, index, receivers):
            columns = [pa.array([receiver], pa.int32()), pa.array([parcel], pa.binary())]
            yield pa.record_batch(columns, names=["receiver", "parcel"])


def parcels(mail: Iterable[Letter]) -> list[bytes]:
    return [bytes(parcel) for _, parcel in mail]


def as_rows(tasks: int, index: int, mail: Iterable[Letter]) -> Iterable[Letter]:
    return mail if index < tasks else ()


def make_rows(orders: Orders, batches: Iterable[Any]) -> Iterator[Any]:
    """Spark may hand over several tasks' mail one after another, as after `coalesce`."""
    from itertools import groupby

    mail = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
    for index, letters in groupby(mail, key=lambda letter: letter[0]):
        task = _start(orders, index, letters)
        while (rows := task.rows()) is not None:
            yield from rows.to_batches()


def _pieces(batches: Iterable[Any]) -> Iterator[list[Any]]:
    piece, size = [], 0
    for batch in batches:
        piece.append(batch)
        size += batch.nbytes
        if size >= PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _letters(task: Any, index: int, receivers: int) -> Iterator[Letter]:
    home = driver_partitions(receivers)
    for receiver, parcel in iter(task.next_parcel, None):
        yield home[index % len(home)] if receiver is None else receiver, parcel


def _start(orders: Orders, index: int, mail: Iterable[Letter]) -> Any:
    folder, description, threads = orders
    name = f"{folder}._native"
    if name not in sys.modules:
        path = Path(SparkFiles.get(folder), MODULE_FILE)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[name] = module
    disks = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
    task = sys.modules[name].Task(description, index, threads, disks[index % len(disks)] or None)
    for _, parcel in mail:
        # Before Spark 4.1, a DataFrame's binary cells are bytearrays.
        task.receive(bytes(parcel))
    return task
