"""The `itemcf` command, and `python -m itemcf`."""

import signal
import sys

from ._native import command


def main() -> int:
    # Python's handler only leaves a note for the interpreter, which is not running meanwhile.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
