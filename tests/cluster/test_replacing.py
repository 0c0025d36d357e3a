"""The replacing rules and the lock, on both servers."""

import signal

from conftest import SEED, Place
from servers import wait_until

RESULT = ["out/_SUCCESS", "out/_itemcf.json", "out/part-r-00000"]


def holding(itemcf, place, **variables):
    """A run that has claimed the output, and waits for its input."""
    run = itemcf.start(f"-i - -o {place}/out -n 1", **variables)
    # More than a pipe holds, so this returns only once the run reads, which is after its claim.
    run.stdin.write(b"1,101,5.0\n" * 20_000)
    run.stdin.flush()
    return run


def run_once_free(itemcf, line):
    def has_run():
        status, _, errors = itemcf.attempt(line)
        assert status in (0, 75), errors
        return status == 0

    wait_until(has_run, "the lease expires")


def test_a_result_is_replaced_and_never_read_as_input(itemcf, place):
    place.put("item.csv", SEED)
    itemcf(f"-i {place} -o {place}/out --parts 9")
    itemcf(f"-i {place} -o {place}/out")
    assert place.files() == ["item.csv", *RESULT]
    for _ in range(2):
        itemcf(f"-i {place} -o {place}/lists.txt --overwrite")
    assert place.get("lists.txt") == place.get(RESULT[2]) == itemcf("-i item.csv -o -")


def test_a_folder_overwrites_a_file(itemcf, place):
    place.put("out", b"old")
    itemcf(f"-i item.csv -o {place}/out --overwrite")
    assert itemcf(f"cat {place}/out") == itemcf("-i item.csv -o -")


def test_what_is_never_replaced(itemcf, place):
    place.put("in/item.csv", SEED)
    place.put("mine.csv", b"mine")
    itemcf.fails(f"-i item.csv -o {place}/mine.csv", "the file exists")
    itemcf.fails(f"-i item.csv -o {place}/in --overwrite", "itemcf did not write")
    itemcf.fails(f"-i {place}/in -o {place}//in/item.csv --overwrite", "is the input")
    itemcf.fails(f"-i {place}/in/*.csv -o {place}", "holds the input")
    itemcf.fails(f"-i item.csv -o {place.server.url}/", "cannot be replaced")
    assert place.files() == ["in/item.csv", "mine.csv"]


def test_a_failed_run_leaves_the_last_result(itemcf, place):
    place.put("item.csv", SEED)
    itemcf(f"-i {place}/item.csv -o {place}/out")
    before = [place.get(name) for name in RESULT]
    place.put("item.csv", b"1,101,5.0\n")
    itemcf.fails(f"-i {place}//item.csv -o {place}/out", "--allow-shrink")
    itemcf("convert --compress gzip item.csv whole.gz")
    (itemcf.folder / "cut.gz").write_bytes((itemcf.folder / "whole.gz").read_bytes()[:-9])
    itemcf.fails(f"convert cut.gz {place}/out", "cut.gz")
    assert [place.get(name) for name in RESULT] == before
    assert place.files() == ["item.csv", *RESULT]


def test_the_lock_is_held_and_a_dead_runs_expires(itemcf, place):
    run = holding(itemcf, place)
    itemcf.fails(f"-i item.csv -o {place}/out", "another run", 75)
    run.communicate(SEED)
    assert run.returncode == 0

    run = holding(itemcf, place, ITEMCF_LEASE_SECONDS="1")
    run.kill()
    run.communicate()
    run_once_free(itemcf, f"-i item.csv -o {place}/out")
    assert place.files() == RESULT


def test_a_lease_is_renewed(itemcf, s3):
    place = Place(s3)
    run = holding(itemcf, place, ITEMCF_LEASE_SECONDS="1")
    first = place.get(".out.itemcf-lock")
    wait_until(lambda: place.get(".out.itemcf-lock") != first, "the lease is renewed")
    run.communicate(SEED)
    assert run.returncode == 0


def test_a_run_that_lost_its_lease_does_not_commit(itemcf, place):
    run = holding(itemcf, place, ITEMCF_LEASE_SECONDS="1")
    run.send_signal(signal.SIGSTOP)
    try:
        run_once_free(itemcf, f"-i item.csv -o {place}/out")
    finally:
        run.send_signal(signal.SIGCONT)
    _, errors = run.communicate(SEED)
    assert run.returncode == 75, errors
    assert place.get(RESULT[2]) == itemcf("-i item.csv -o -")
    assert place.files() == RESULT


def test_a_death_inside_an_s3_commit(itemcf, s3):
    place = Place(s3)
    itemcf(f"-i item.csv -o {place}/out")
    run = itemcf.start(f"-i item.csv -o {place}/out -n 1 --parts 60", ITEMCF_LEASE_SECONDS="1")
    wait_until(lambda: place.has("out/part-r-00001") or run.poll() is not None, "it commits")
    run.kill()
    run.communicate()
    # Nearly always the kill comes in time. Either way, there is no mix under a _SUCCESS.
    if place.has("out/_SUCCESS"):
        assert itemcf(f"cat {place}/out") == itemcf("-i item.csv -o - -n 1")
    else:
        itemcf.fails(f"cat {place}/out", "unfinished")
    run_once_free(itemcf, f"-i item.csv -o {place}/out")
    assert place.files() == RESULT
    assert s3.open_uploads(place.key) == []


def test_a_death_between_the_renames_on_hdfs(itemcf, hdfs):
    place = Place(hdfs)
    itemcf(f"-i item.csv -o {place}/out")
    assert hdfs.fs("-mv", f"/{place.key}/out", f"/{place.key}/.out.itemcf-old") == 0
    itemcf.fails(f"-i item.csv -o {place}/out --min-rows 1000", "--min-rows")
    assert place.files() == RESULT
