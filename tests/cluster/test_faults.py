"""Passing faults are retried, and lasting ones end the run. A relay makes them."""

import asyncio
import random
import threading
from contextlib import contextmanager, suppress

import pytest
from conftest import Place

BUSY = b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Relay:
    """Answers `refusals` connections with 503, and cuts `cuts` off after `cut_at` bytes."""

    def __init__(self, server, refusals=0, cuts=0, cut_at=0):
        self.host, self.port = server.split(":")
        self.refusals, self.cuts, self.cut_at = refusals, cuts, cut_at
        self.faults = 0

    async def serve(self, from_client, to_client):
        if self.refusals:
            self.refusals, self.faults = self.refusals - 1, self.faults + 1
            await from_client.readuntil(b"\r\n\r\n")
            to_client.write(BUSY)
            to_client.close()
            return
        from_server, to_server = await asyncio.open_connection(self.host, self.port)
        await asyncio.gather(self.copy(from_client, to_server), self.copy(from_server, to_client))

    async def copy(self, source, sink):
        sent = 0
        with suppress(ConnectionError):
            while data := await source.read(1 << 16):
                sent += len(data)
                if self.cuts and sent > self.cut_at:
                    self.cuts, self.faults = self.cuts - 1, self.faults + 1
                    break
                sink.write(data)
                await sink.drain()
        sink.close()

    @contextmanager
    def listening(self):
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(server.close)
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


@pytest.fixture(scope="module")
def rows():
    chance = random.Random(1)
    pairs = {(chance.randrange(20_000), chance.randrange(500)) for _ in range(200_000)}
    return "".join(f"{user},{item},{1 + user % 5}\n" for user, item in pairs).encode()


@pytest.fixture
def expected(itemcf, rows):
    (itemcf.folder / "rows.csv").write_bytes(rows)
    return itemcf("-i rows.csv -o -")


@pytest.mark.parametrize("faults", [{"refusals": 3}, {"cuts": 2, "cut_at": 400_000}])
def test_s3_reads_outlast_passing_faults(itemcf, s3, rows, expected, faults):
    place, relay = Place(s3), Relay(s3.host, **faults)
    place.put("rows.csv", rows)
    with relay.listening() as address:
        found = itemcf(f"-i {place}/rows.csv -o -", AWS_ENDPOINT_URL=f"http://{address}")
    assert (found, relay.faults > 1) == (expected, True)


def test_an_upload_that_is_cut_off_is_sent_again(itemcf, s3, expected):
    place, relay = Place(s3), Relay(s3.host, cuts=2, cut_at=400_000)
    with relay.listening() as address:
        itemcf(f"-i rows.csv -o {place}/lists", AWS_ENDPOINT_URL=f"http://{address}")
    assert (place.get("lists/part-r-00000"), relay.faults) == (expected, 2)


def test_a_lasting_fault_ends_the_run_after_few_tries(itemcf, s3):
    relay = Relay(s3.host, refusals=1000)
    with relay.listening() as address:
        itemcf.fails(f"cat {s3.url}/rows.csv", "503", AWS_ENDPOINT_URL=f"http://{address}")
    assert 1 < relay.faults < 30


def test_hdfs_outlasts_a_lost_connection_to_its_namenode(itemcf, hdfs, rows, expected):
    place, relay = Place(hdfs), Relay(hdfs.url.removeprefix("hdfs://"), cuts=2, cut_at=600)
    place.put("rows.csv", rows)
    with relay.listening() as address:
        found = itemcf(f"-i hdfs://{address}/{place.key}/rows.csv -o -")
    assert (found, relay.faults) == (expected, 2)
