"""The crontab line of docs/unattended.md and the units in deploy/, moved to a temporary folder."""

import fcntl
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shop(tmp_path):
    """Stands for /srv/shop, with enough copies of the example to pass --min-rows."""
    shop = tmp_path / "shop"
    (shop / "exports").mkdir(parents=True)
    (shop / "results").mkdir()
    rows = (ROOT / "data/item.csv").read_text().splitlines()
    copies = (f"{copy}{row}\n" for copy in range(1, 51) for row in rows)
    (shop / "exports/ratings.csv").write_text("".join(copies))
    return shop


@pytest.fixture
def moved(shop, binary):
    def move(text):
        assert "/usr/local/bin/itemcf" in text
        return text.replace("/usr/local/bin/itemcf", str(binary)).replace("/srv/shop", str(shop))

    return move


def test_the_crontab_line(shop, moved):
    page = (ROOT / "docs/unattended.md").read_text()
    [line] = re.findall(r"```crontab\n(.*)\n```", page)
    command = moved(line).split(maxsplit=5)[5]
    assert not re.search(r"(?<!\\)%", command), "cron ends a command at a bare %"
    environment = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh", "HOME": "/", "LOGNAME": "itemcf"}

    def night():
        shell = ["/bin/sh", "-c", command.replace(r"\%", "%")]
        done = subprocess.run(shell, cwd="/", env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    # cron mails whatever is printed.
    assert [night(), night()] == [(0, ""), (0, "")]
    lists = (shop / "results/lists/part-r-00000").read_text()
    assert len(lists.splitlines()) == 250
    summary = next(shop.glob("results/????-??-??.json"))
    assert json.loads(summary.read_text())["read"]["used"] == 1050

    with (shop / "results/.lists.itemcf-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert night()[0] == 75

    shutil.copy(ROOT / "data/item.csv", shop / "exports/ratings.csv")
    status, mail = night()
    assert status == 1 and "--min-rows" in mail
    assert (shop / "results/lists/part-r-00000").read_text() == lists


def test_systemd_accepts_the_units(tmp_path, moved):
    (tmp_path / "itemcf.service").write_text(moved((ROOT / "deploy/itemcf.service").read_text()))
    shutil.copy(ROOT / "deploy/itemcf.timer", tmp_path)
    verify = ["systemd-analyze", "verify", "./itemcf.service", "./itemcf.timer"]
    done = subprocess.run(verify, cwd=tmp_path, capture_output=True, text=True)
    # A misspelt key is only a warning.
    assert done.returncode == 0 and "itemcf." not in done.stderr, done.stderr


def test_the_service_writes_only_where_it_may(shop, moved):
    unit = moved((ROOT / "deploy/itemcf.service").read_text()).replace("\\\n", " ")
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", unit))
    writable = Path(settings["ReadWritePaths"])

    def protected():
        # A folder's time also tells of a file that came and went, as the lock does.
        paths = (path for path in [shop, *shop.rglob("*")] if not path.is_relative_to(writable))
        return {path: path.stat().st_mtime_ns for path in paths}

    before = protected()
    for _ in range(2):
        command = shlex.split(settings["ExecStart"])
        subprocess.run(command, cwd=settings["WorkingDirectory"], env={}, check=True)
    assert (writable / "lists/_SUCCESS").exists()
    assert protected() == before
