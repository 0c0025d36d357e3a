"""Ways to the two servers that share no code with itemcf."""

import hashlib
import hmac
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

KEY, SECRET, BUCKET = "itemcf-test-key", "itemcf-test-secret", "shop"


@dataclass
class S3:
    """A bucket, by plain signed requests."""

    host: str
    url: str = f"s3://{BUCKET}"

    @property
    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": f"http://{self.host}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    def request(self, method: str, key: str, body: bytes | None = None, query: str = "") -> bytes:
        """`query` is sorted and escaped already."""
        now, path = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), quote(f"/{BUCKET}/{key}")
        digest = hashlib.sha256(body or b"").hexdigest()
        headers = {"host": self.host, "x-amz-content-sha256": digest, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/us-east-1/s3/aws4_request"
        lines = [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join([method, path, query, *lines, "", names, digest])
        signed = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), signed]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        )
        headers["content-type"] = "application/octet-stream"
        url = f"http://{self.host}{path}?{query}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(url, body, headers, method=method)) as response:
            return bytes(response.read())

    def has_bucket(self) -> bool:
        return self.exists("")

    def exists(self, key: str) -> bool:
        try:
            self.request("HEAD", key)
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return False
        return True

    def put(self, key: str, content: bytes) -> None:
        self.request("PUT", key, content)

    def get(self, key: str) -> bytes:
        return self.request("GET", key)

    def files(self, folder: str) -> list[str]:
        """The first thousand files in and below a folder."""
        keys = self._keys(f"list-type=2&prefix={quote(folder + '/', safe='')}")
        return sorted(key.removeprefix(f"{folder}/") for key in keys if not key.endswith("/"))

    def open_uploads(self, folder: str) -> list[str]:
        return [key for key in self._keys("uploads=") if key.startswith(f"{folder}/")]

    def _keys(self, query: str) -> list[str]:
        listing = ElementTree.fromstring(self.request("GET", "", query=query))
        return [key.text or "" for key in listing.iterfind(".//{*}Key")]


@dataclass
class Hdfs:
    """An HDFS, by Hadoop's own client."""

    url: str
    conf_dir: Path
    process: "subprocess.Popen[str]"

    @property
    def environment(self) -> dict[str, str]:
        return {"HADOOP_CONF_DIR": str(self.conf_dir), "HADOOP_USER_NAME": "hdfs"}

    def fs(self, *words: str) -> int:
        """The status of `hadoop fs` with these arguments."""
        assert self.process.stdin and self.process.stdout
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def exists(self, key: str) -> bool:
        return self.fs("-test", "-e", f"/{key}") == 0

    def put(self, key: str, content: bytes) -> None:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            assert self.fs("-mkdir", "-p", str(Path("/", key).parent)) == 0
            assert self.fs("-put", "-f", file.name, f"/{key}") == 0

    def get(self, key: str) -> bytes:
        with tempfile.TemporaryDirectory() as copy:
            assert self.fs("-get", f"/{key}", f"{copy}/file") == 0
            return Path(copy, "file").read_bytes()

    def files(self, folder: str) -> list[str]:
        """The files in and below a folder."""
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "folder")
            assert self.fs("-get", f"/{folder}", str(copy)) == 0
            return sorted(str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file())
