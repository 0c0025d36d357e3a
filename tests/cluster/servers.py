"""SeaweedFS and an HDFS minicluster on loopback, installed under target/ when first needed.

Run by hand, this starts both, prints the environment that reaches them, and waits for Ctrl-C.
"""

import argparse
import json
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clients import KEY, S3, SECRET, Hdfs

HERE = Path(__file__).resolve().parent
HOME = HERE.parents[1] / "target/cluster"


def wait_until(is_so: Callable[[], object], what: str) -> None:
    """The deadline is only there to end a hang."""
    deadline = time.monotonic() + 180
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


def install_seaweedfs() -> Path:
    prefix = HOME / "seaweedfs"
    if not (prefix / "bin/weed").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        subprocess.run([*create, "-c", "conda-forge", "seaweedfs=4.18"], check=True)
    return prefix / "bin/weed"


def install_hadoop() -> Path:
    pom, jars = HERE / "pom.xml", HOME / "jars"
    installed = jars / "pom.xml"
    if not installed.exists() or installed.read_bytes() != pom.read_bytes():
        shutil.rmtree(jars, ignore_errors=True)
        maven = ["mvn", "--quiet", "--batch-mode", "--file", str(pom)]
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
        subprocess.run([*maven, *goal], check=True, stdout=sys.stderr)
        shutil.copy(pom, installed)
    return jars


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def running(name: str, command: list[str], folder: str) -> Iterator["subprocess.Popen[str]"]:
    """Its data is thrown away, so it is killed, not asked to stop. Its log is kept."""
    with (
        (HOME / f"{name}.log").open("w") as log,
        subprocess.Popen(
            command,
            cwd=folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if name == "hdfs" else log,
            stderr=log,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def seaweedfs() -> Iterator[S3]:
    weed = install_seaweedfs()
    with tempfile.TemporaryDirectory(prefix="itemcf-s3-", ignore_cleanup_errors=True) as folder:
        identity = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ["master", "volume", "filer", "s3"]
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        command = [str(weed), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=100"]
        command += ["-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"]
        command += [f"-filer.localSocket={folder}/f.sock", f"-s3.localSocket={folder}/s.sock"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        with running("seaweedfs", command, folder) as process:
            s3 = S3(f"127.0.0.1:{ports['s3.port']}")

            def takes_writes() -> bool:
                if process.poll() is not None:
                    raise RuntimeError(f"SeaweedFS ended; see {HOME}/seaweedfs.log")
                try:
                    if not s3.has_bucket():
                        s3.request("PUT", "")
                    s3.put("ready", b"ready")
                except OSError:
                    return False
                return True

            wait_until(takes_writes, "SeaweedFS takes writes")
            yield s3


@contextmanager
def minicluster(yarn: bool = False) -> Iterator[Hdfs]:
    jars = install_hadoop()
    with tempfile.TemporaryDirectory(prefix="itemcf-hdfs-", ignore_cleanup_errors=True) as folder:
        command = ["env", "HADOOP_USER_NAME=hdfs", "java", "-Xmx1g", "-XX:+UseSerialGC"]
        command += ["--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", f"{jars}/*:{HERE}"]
        command += [str(HERE / "MiniCluster.java"), folder, *(["yarn"] if yarn else [])]
        with running("hdfs", command, folder) as process:
            assert process.stdout
            url = process.stdout.readline().strip()
            if not url:
                raise RuntimeError(f"the minicluster ended; see {HOME}/hdfs.log")
            yield Hdfs(url, Path(folder, "conf"), process)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yarn", action="store_true", help="start the minicluster's YARN too")
    yarn = parser.parse_args().yarn
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    with seaweedfs() as s3, minicluster(yarn) as hdfs:
        for name, value in (s3.environment | hdfs.environment).items():
            print(f"export {name}={shlex.quote(value)}")
        print(f"# {s3.url} and {hdfs.url} are up until Ctrl-C", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
