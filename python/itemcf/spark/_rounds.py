"""The engine's rounds as Spark's stages. Spark sees only tasks, and parcels of bytes."""

import math
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pyspark import RDD, SparkContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.traceback_utils import SCCallSiteSync

from . import _executor

# So that it runs where itemcf is not installed, and can then find the copy that was shipped.
cloudpickle.register_pickle_by_value(_executor)  # type: ignore[no-untyped-call]

# A stage's name, its description, and the number of its receivers.
Round = tuple[str, bytes, int]

MIB = 1 << 20
_archives: "WeakKeyDictionary[SparkContext, tuple[str, object]]" = WeakKeyDictionary()


class Mail(NamedTuple):
    """What a round has sent."""

    stage: str
    receivers: int
    parcels: "RDD[Any]"


class Rounds:
    """Runs rounds for the native driver. Their mail stays in Spark's shuffle files.

    A round's mail has a partition for each receiver, and then some for the driver.
    """

    def __init__(self, session: SparkSession, table: DataFrame | None = None) -> None:
        self.session, self.context, self.table = session, session.sparkContext, table
        self.settings = self.context.getConf()
        self.threads = self._number("spark.task.cpus") or 1
        self.archive = _ship(self.context)
        self.mail: list[Mail] = []

    def sizes(self) -> tuple[int, int, int | None, int | None]:
        """The tasks that run at once, the bytes of each, and any groups and tiles that are set."""
        cores = self._number("spark.executor.cores") or self._usual_cores()
        planned = (self._number("spark.executor.instances") or 0) * cores
        slots = max(self.context.defaultParallelism, planned) // self.threads
        # Tasks run outside the JVM's heap, in what Spark calls the executor's overhead.
        usual = max(384 * MIB, self._bytes("spark.executor.memory") // 10)
        overhead = self._bytes("spark.executor.memoryOverhead") or usual
        share = max(overhead * self.threads // cores // 2, 64 * MIB)
        groups, tiles = (self._number(f"spark.itemcf.{name}") for name in ("groups", "tiles"))
        return max(slots, 1), share, groups and max(groups, 2), tiles

    def run_apart(self, round_: Round, count: int) -> int:
        return self._run(round_, self.context.parallelize([], max(count, 1)), count)

    def run_on_mail(self, round_: Round, rounds: list[int]) -> int:
        # A union of like-partitioned RDDs joins their partitions one to one.
        parcels = reduce(RDD.union, (self.mail[sent].parcels for sent in rounds))
        return self._run(round_, parcels, self.mail[rounds[0]].receivers)

    def run_on_table(self, round_: Round) -> int:
        assert self.table is not None
        # Spark looks each column up by name, which fails for one that has a dot or a twin.
        names = self.table.columns
        table = self.table.toDF(*(f"column{place}" for place in range(len(names))))
        read = partial(_executor.read_table, self._orders(round_[1]), names, round_[2])
        return self._send(round_, table.mapInArrow(read, "receiver int, parcel binary").rdd)

    def fetch(self, sent: int, receiver: int | None) -> Iterator[bytes]:
        name, receivers, parcels = self.mail[sent]
        for partition in _executor.driver_partitions(receivers) if receiver is None else [receiver]:
            with self._named(name if receiver is None else f"{name} to the driver"):
                fetched = self.context.runJob(parcels, _executor.parcels, [partition])
            yield from fetched

    def frame(self, sent: int, description: bytes, columns: Any) -> DataFrame:
        """The result that a round's mail holds."""
        mail = self.mail[sent]
        rows = mail.parcels.mapPartitionsWithIndex(partial(_executor.as_rows, mail.receivers))
        parcels = self.session.createDataFrame(rows, "task int, parcel binary", verifySchema=False)
        make = partial(_executor.make_rows, self._orders(description))
        return parcels.mapInArrow(make, from_arrow_schema(columns.schema))

    def _run(self, round_: Round, inputs: "RDD[Any]", count: int) -> int:
        run = partial(_executor.run, self._orders(round_[1]), count, round_[2])
        return self._send(round_, inputs.mapPartitionsWithIndex(run))

    def _send(self, round_: Round, parcels: "RDD[Any]") -> int:
        name, _, receivers = round_
        partitions = _executor.driver_partitions(receivers).stop
        with self._named(name):
            self.mail.append(Mail(name, receivers, parcels.partitionBy(partitions, int)))
        return len(self.mail) - 1

    def _orders(self, description: bytes) -> _executor.Orders:
        # Spark broadcasts a task's function when it is large.
        return self.archive, description, self.threads

    @contextmanager
    def _named(self, name: str) -> Iterator[None]:
        """Within this, PySpark leaves the call site alone, and Spark names stages by it."""
        with SCCallSiteSync(self.context):  # type: ignore[no-untyped-call]
            self.context.setLocalProperty("callSite.short", name)
            yield

    def _usual_cores(self) -> int:
        """On YARN and Kubernetes an executor has one core, and elsewhere all of its machine's."""
        if not str(self.context.master).startswith(("spark:", "local")):
            return 1
        executors_and_driver = self.context._jsc.sc().getExecutorMemoryStatus().size()
        return math.ceil(self.context.defaultParallelism / max(int(executors_and_driver) - 1, 1))

    def _number(self, key: str) -> int | None:
        return math.ceil(float(self.settings.get(key, "0"))) or None

    def _bytes(self, key: str) -> int:
        utilities = self.context._jvm.org.apache.spark.network.util.JavaUtils  # type: ignore[union-attr]
        return int(utilities.byteStringAsMb(self.settings.get(key, "0"))) * MIB


def _ship(context: SparkContext) -> str:
    """Send the native module to the executors, once, and give the name of its folder there."""
    if context not in _archives:
        from .. import _native

        # Executors that join later fetch it too, so it lasts as long as the context.
        name, folder = f"itemcf-{uuid.uuid4().hex}", tempfile.TemporaryDirectory()
        path = Path(folder.name) / f"{name}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(_native.__file__, _executor.MODULE_FILE)
        context.addArchive(f"{path.as_uri()}#{name}")
        _archives[context] = name, folder
    return _archives[context][0]
