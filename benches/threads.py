"""Time one thread beside two, and measure the memory of many. For a machine with two cores."""

import argparse
import resource
import tempfile
from pathlib import Path

import inputs
import timing


def run(command: list[str], *flags: str) -> tuple[timing.Run, float]:
    """The faster of two runs, and its CPU seconds."""

    def once() -> tuple[timing.Run, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = timing.run([*command, *flags])
        return done, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return min(once(), once(), key=lambda pair: pair[0].seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["movies", "shop"])
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    print("| Data | One thread over two | Serial share | MiB, 64 threads | In 512M |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name in args.sets:
        with tempfile.TemporaryDirectory(dir=args.data) as folder:
            data = inputs.prepare(inputs.parse(name, args.seed), args.data, Path(folder))
            job = [args.binary, f"--input={data}", f"--output={folder}/lists", "--quiet"]
            (one, _), (two, busy) = run(job, "--threads=1"), run(job, "--threads=2")
            # Whenever one of the two cores is idle, the other does serial work.
            serial = (2 * two.seconds - busy) / busy
            peaks = [
                f"{timing.run([*job, '--threads=64', *budget]).peak_mib:,.0f}"
                for budget in ([], ["--memory=512M"])
            ]
            cells = [f"`{name}`", f"{one.seconds / two.seconds:.2f}x", f"{serial:.1%}", *peaks]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
