"""The servers, started once, and the command with an environment that reaches only them."""

import os
import shlex
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
import servers

ROOT = Path(__file__).resolve().parents[2]
SEED = (ROOT / "data/item.csv").read_bytes()


@pytest.fixture(scope="session")
def s3():
    with servers.seaweedfs() as server:
        yield server


@pytest.fixture(scope="session")
def hdfs():
    with servers.minicluster() as server:
        yield server


@pytest.fixture(scope="session")
def environment(s3, hdfs):
    """This process's, with its own AWS and Hadoop settings replaced by the servers'."""
    ours = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "HADOOP_"))}
    return ours | s3.environment | hdfs.environment | {"NO_PROXY": "127.0.0.1"}


@dataclass
class Command:
    environment: dict[str, str]
    folder: Path

    def start(self, line, **variables):
        return subprocess.Popen(
            [os.environ["ITEMCF"], *shlex.split(line)],
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def attempt(self, line, **variables):
        process = self.start(line, **variables)
        out, errors = process.communicate()
        return process.returncode, out, errors.decode()

    def __call__(self, line, **variables):
        """What a run that succeeds prints."""
        status, out, errors = self.attempt(line, **variables)
        assert status == 0, errors
        return out

    def fails(self, line, message, status=1, **variables):
        found, _, errors = self.attempt(line, **variables)
        assert (found, message in errors) == (status, True), errors
        return errors


@pytest.fixture
def itemcf(environment, tmp_path):
    (tmp_path / "item.csv").write_bytes(SEED)
    return Command(environment, tmp_path)


class Place:
    """A new folder on a server. It prints as its URL."""

    def __init__(self, server):
        self.server, self.key = server, uuid.uuid4().hex

    def __str__(self):
        return f"{self.server.url}/{self.key}"

    def put(self, name, content):
        self.server.put(f"{self.key}/{name}", content)

    def get(self, name):
        return self.server.get(f"{self.key}/{name}")

    def has(self, name):
        return self.server.exists(f"{self.key}/{name}")

    def files(self):
        return self.server.files(self.key)


@pytest.fixture(params=["s3", "hdfs"])
def place(request):
    return Place(request.getfixturevalue(request.param))
