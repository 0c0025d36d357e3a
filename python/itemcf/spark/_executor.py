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


def run(
    orders: Orders, tasks: int, receivers: int, index: int, mail: Iterable[Letter]
) -> Iterator[Letter]:
    if index >= tasks:
        return
    task = _start(orders, index)
    for _, parcel in mail:
        task.receive(parcel)
    task.run()
    yield from _letters(task, receivers)


def read_table(orders: Orders, receivers: int, batches: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    context = TaskContext.get()
    task = _start(orders, context.partitionId() if context else 0)
    for piece in _pieces(batches):
        task.run(pa.Table.from_batches(piece))
        for receiver, parcel in _letters(task, receivers):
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
        task = _start(orders, index)
        for _, parcel in letters:
            task.receive(parcel)
        yield from task.rows().to_batches()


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


def _letters(task: Any, receivers: int) -> Iterator[Letter]:
    for receiver, parcel in iter(task.next_parcel, None):
        yield receivers if receiver is None else receiver, parcel


def _start(orders: Orders, index: int) -> Any:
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
    return sys.modules[name].Task(description, index, threads, disks[index % len(disks)] or None)
