"""Time whole processes.

A child's peak RSS starts from its parent's, so whatever imports this must stay small: the
standard library only, and no data in memory.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """What one process took and printed."""

    seconds: float
    peak_mib: float
    stdout: str


def run(command: Sequence[str]) -> Run:
    """Run a command to its end. Its standard error is shown only if it fails."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            stderr.seek(0)
            sys.stderr.write(stderr.read())
            raise subprocess.CalledProcessError(process.returncode, " ".join(command))
        stdout.seek(0)
        units_per_mib = 2**20 if sys.platform == "darwin" else 2**10
        return Run(seconds, usage.ru_maxrss / units_per_mib, stdout.read())


def typical(times: Sequence[float]) -> float:
    """The median, or the best where there are too few times for a median to drop an outlier."""
    return statistics.median(times) if len(times) >= 3 else min(times)
