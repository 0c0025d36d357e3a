"""Load `itemcf serve` with wrk on loopback.

Prints the rate of /healthz and of random users' lists, and then the errors and the memory over a
long run in which the model is swapped. The users' ids must be integers that count from 0 or 1.
Needs Linux, for /proc.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SWAPS = 10
# wrk's own summary rounds its figures. Both routes get a script, so that they pay the same for it.
SCRIPT = """
local before, after, first, last
function init(args)
  before, after = wrk.format("GET", args[1]):match("^(.-)ID(.*)$")
  first, last = tonumber(args[2]), tonumber(args[3])
end
function request()
  return before .. math.random(first, last) .. after
end
function done(summary)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  io.write(string.format("totals %d %d %d\\n", summary.requests, errors, summary.duration))
end
"""
HEALTH = "/healthz?ID"
USER = "/v1/users/ID/recommendations"


@dataclass(frozen=True)
class Totals:
    """What one run of wrk saw."""

    requests: int
    errors: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


class Service:
    """A running `itemcf serve`, whose model is `folder/model`."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self.process, self.folder = process, folder
        self.wait_until(lambda: "\n" in self.log())
        found = re.search(r"http://\S+", self.log())
        if not found:
            sys.exit(self.log())
        self.url = found[0]
        users = json.loads(self.get("/healthz"))["model"]["users"]
        first = 0 if self.knows(0) else 1
        self.ids = [str(first), str(first + users - 1)]

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            if self.process.poll() is not None or "warning" in self.log():
                sys.exit(self.log())
            time.sleep(0.05)

    def get(self, path: str) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path) as response:
            return str(response.read().decode())

    def knows(self, user: int) -> bool:
        try:
            self.get(USER.replace("ID", str(user)))
        except urllib.error.HTTPError:
            return False
        return True

    def answered(self) -> int:
        """How many users' lists have been asked for."""
        counts = re.findall(r'_count\{route="/v1/users/.* (\d+)', self.get("/metrics"))
        return sum(map(int, counts))

    def resident_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def swap(self, model: Path) -> None:
        before = self.log().count("reloaded")
        shutil.copyfile(model, self.folder / "next")
        (self.folder / "next").replace(self.folder / "model")
        self.wait_until(lambda: self.log().count("reloaded") > before)

    def start_wrk(self, path: str, seconds: int, connections: int) -> subprocess.Popen[str]:
        script = self.folder / "requests.lua"
        script.write_text(SCRIPT)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", f"-s{script}"]
        command = ["wrk", *options, self.url, "--", path, *self.ids]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@contextmanager
def serving(binary: Path, model: Path) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        served = shutil.copyfile(model, Path(name, "model"))
        command = [str(binary.resolve()), "serve", f"--model={served}", "--listen=127.0.0.1:0"]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                yield Service(process, Path(name))
            finally:
                process.terminate()


def totals(wrk: subprocess.Popen[str]) -> Totals:
    requests, errors, microseconds = map(int, wrk.communicate()[0].split("totals")[1].split())
    return Totals(requests, errors, microseconds / 1e6)


def soak(service: Service, models: list[Path], requests: int, connections: int) -> Totals:
    """Keep the load up until there have been that many requests, and the swaps among them."""
    start = service.answered()
    wrk = service.start_wrk(USER, 86_400, connections)

    def reach(count: int) -> None:
        service.wait_until(lambda: service.answered() - start >= count or wrk.poll() is not None)

    try:
        for swap in range(1, SWAPS + 1):
            reach(requests * swap // (SWAPS + 1))
            service.swap(models[swap % len(models)])
        # The service also counts the requests whose answers wrk has yet to read.
        reach(requests + connections)
        # Time for the last of the old models to be dropped.
        time.sleep(1)
    finally:
        wrk.send_signal(signal.SIGINT)
    return totals(wrk)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("other_model", type=Path, nargs="?", help="with the same users")
    parser.add_argument("--seconds", type=int, default=10, help="for each rate")
    parser.add_argument("--requests", type=int, default=1_000_000, help="the least, with swaps")
    parser.add_argument("--connections", type=int, default=32)
    args = parser.parse_args()

    with serving(args.binary, args.model) as service:
        health, users = (
            totals(service.start_wrk(path, args.seconds, args.connections))
            for path in (HEALTH, USER)
        )
        for name, run in [("/healthz", health), ("users", users)]:
            print(f"{name:9} {run.rate:,.0f} requests/s, {run.errors} errors")
        print(f"ratio     {users.rate / health.rate:.2f}", flush=True)

        before = service.resident_mib()
        models = [args.model, args.other_model or args.model]
        long = soak(service, models, args.requests, args.connections)
        print(f"swapping  {long.requests:,} requests, {SWAPS} swaps, {long.errors} errors")
        print(f"RSS       {before:.0f} MiB at the start, {service.resident_mib():.0f} at the end")
    sys.exit(any(run.errors for run in (health, users, long)))


if __name__ == "__main__":
    main()
