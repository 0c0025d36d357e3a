"""Threads, signals, terminals and pipes. Named pipes order the events, so no test sleeps."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import COMMAND, ROOT

import itemcf

EXAMPLE = ROOT / "data/item.csv"


def python(script, *arguments):
    return [sys.executable, "-c", script, *map(str, arguments)]


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def start(command):
    # A shell starts its background jobs with Ctrl-C ignored, and children would inherit that.
    def heed():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, preexec_fn=heed)


def test_other_threads_run_during_a_fit(fifo):
    # The writer gets past `open` only once the fit is reading, and the fit waits for its rows.
    script = """if True:
        import sys, threading, itemcf
        def feed():
            with open(sys.argv[1], "w") as pipe:
                pipe.write(open(sys.argv[2]).read())
        threading.Thread(target=feed).start()
        print(itemcf.fit(sys.argv[1]).info["ratings"])
    """
    assert subprocess.check_output(python(script, fifo, EXAMPLE), timeout=120) == b"21\n"


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.recommend, range(500))) == list(map(model.recommend, range(500)))


@pytest.mark.parametrize("is_fed", [True, False])
def test_ctrl_c_stops_a_fit_and_leaves_python_usable(fifo, is_fed):
    script = """if True:
        import sys, itemcf
        try:
            itemcf.fit(sys.argv[1])
        except KeyboardInterrupt:
            print("stopped", itemcf.fit(sys.argv[2]).info["ratings"])
    """
    process = start(python(script, fifo, EXAMPLE))
    with fifo.open("wb", buffering=0) as pipe:
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(BrokenPipeError):
            while is_fed:
                pipe.write(b"1,101,5\n" * 512)
        assert process.communicate(timeout=120) == ("stopped 21\n", "")


@pytest.mark.parametrize("quiet", [True, False])
def test_progress_shows_on_a_terminal_unless_quiet(quiet):
    screen, terminal = pty.openpty()
    script = f"import sys, itemcf; itemcf.fit(sys.argv[1], quiet={quiet})"
    environment = {"TERM": "xterm"}
    with subprocess.Popen(python(script, EXAMPLE), stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        # Linux reports the end of a terminal as an error.
        with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while more := reader.read(4096):
                shown += more
    assert (process.returncode, b"tasks" in shown) == (0, not quiet)


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "itemcf"]])
def test_the_command(command):
    def outcome(*arguments):
        done = subprocess.run([*command, *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout

    assert outcome("--version") == (0, f"itemcf {itemcf.__version__}\n")
    assert outcome("cat", EXAMPLE) == (0, EXAMPLE.read_text())
    assert outcome("-i", "no/such.csv", "-o", "-") == (1, "")
    assert outcome("--no-such-flag") == (2, "")


def test_ctrl_c_ends_the_command_with_130_and_no_output(fifo, tmp_path):
    process = start([COMMAND, "-i", fifo, "-o", tmp_path / "out"])
    with fifo.open("wb"):
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120) == ("", "itemcf: interrupted\n")
    assert (process.returncode, (tmp_path / "out").exists()) == (130, False)


def test_a_closed_pipe_is_a_quiet_exit(csv):
    with start([COMMAND, "cat", csv]) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(timeout=120)) == ("", 0)
