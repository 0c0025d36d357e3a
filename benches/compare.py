"""Time itemcf beside other libraries, CSV in to CSV out on two threads, and check its scores.

A data set is `movies`, `shop`, either with a scale (`movies:0.05`), or the path of a headerless
`user,item[,rating[,timestamp]]` CSV, which may be gzipped. It needs integer ids, positive
ratings and no repeated pair. Markdown goes to standard output and progress to standard error.
The exit status is 1 if a program fails or a score is wrong.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import inputs
import timing

HERE = Path(__file__).resolve().parent
PEERS = ("similaripy", "sparse_dot_topn", "implicit")
MEASURES = (
    "cooccurrence",
    "loglikelihood",
    "tanimoto",
    "cityblock",
    "pearson",
    "euclidean",
    "balanced",
)


@dataclass
class Program:
    """One row of the table."""

    name: str
    command: list[str]
    output: Path
    runs: list[timing.Run] = field(default_factory=list)

    def run(self) -> None:
        self.output.unlink(missing_ok=True)
        self.runs.append(timing.run(self.command))
        print(f"{self.name}: {self.runs[-1].seconds:.2f} s", file=sys.stderr)

    def seconds(self) -> float:
        return timing.typical([run.seconds for run in self.runs])

    def own_total(self) -> float:
        """A peer's time by its own clock, without interpreter start and imports."""
        return timing.typical([json.loads(run.stdout)["total"] for run in self.runs])

    def peak_mib(self) -> float:
        return max(run.peak_mib for run in self.runs)


def peer(name: str, data: Path, scratch: Path) -> Program:
    output = scratch / f"{name}.csv"
    command = [sys.executable, str(HERE / "peers.py"), name, str(data), str(output)]
    return Program(name, command, output)


def itemcf(name: str, binary: Path, data: Path, output: Path, *arguments: str) -> Program:
    files = ["--input", str(data), "--output", str(output), "--overwrite"]
    command = [str(binary), *arguments, *files, "--quiet", "--threads", "2"]
    return Program(f"itemcf, {name}", command, output)


def uncapped(measure: str) -> list[str]:
    """The peers use every history whole, so itemcf must too."""
    return ["--similarity", measure, "--max-user-items", "0"]


def print_table(peers: list[Program], fastest: Program, ours: list[Program]) -> None:
    """`ours` starts with the cosine run."""
    print("| Program | Process, s | Own total, s | Peak RSS, MiB | Speed-up | Time / cosine |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for row in peers:
        times = f"{row.seconds():.2f} | {row.own_total():.2f}"
        print(f"| {row.name} | {times} | {row.peak_mib():,.0f} | | |")
    for row in ours:
        seconds = row.seconds()
        ratios = f"{fastest.own_total() / seconds:.2f}x | {seconds / ours[0].seconds():.2f}"
        print(f"| {row.name} | {seconds:.2f} | | {row.peak_mib():,.0f} | {ratios} |")
    print(
        f"\nSpeed-up is {fastest.name}'s own total, which leaves out interpreter start and"
        " imports, over itemcf's whole process.\n"
    )


def compare(args: argparse.Namespace, binary: Path, data: Path, scratch: Path) -> bool:
    """Print one data set's table, and say whether the scores are right."""
    peers = [peer(name, data, scratch) for name in args.peers]
    cosine = itemcf("cosine", binary, data, scratch / "cosine.csv", *uncapped("cosine"))
    unchecked = scratch / "unchecked.csv"
    ours = [cosine, itemcf("defaults", binary, data, unchecked)]
    if args.measures:
        ours += [itemcf(name, binary, data, unchecked, *uncapped(name)) for name in MEASURES]

    # Interleaved, so that a slow spell of the machine falls on every program alike.
    for _ in range(args.repeat):
        for program in peers + ours:
            program.run()
    fastest = min(peers, key=Program.own_total)
    print_table(peers, fastest, ours)

    options = ["similar", "-n", "100", *uncapped("cosine")]
    similar = itemcf("similar", binary, data, scratch / "similar.csv", *options)
    similar.run()
    # The check loads the data, so it gets a process of its own: see timing.py.
    files = [HERE / "agreement.py", data, similar.output, cosine.output, fastest.output]
    sys.stdout.flush()
    return subprocess.call([sys.executable, *map(str, files), f"--seed={args.seed}"]) == 0


def build() -> Path:
    """Build the release binary. Cargo says where it is, as the target folder can be moved."""
    command = ["cargo", "build", "--release", "--locked"]
    command += ["--message-format=json-render-diagnostics"]
    built = subprocess.run(command, cwd=HERE.parent, stdout=subprocess.PIPE, check=True)
    paths = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return next(Path(path) for path in paths if path and Path(path).stem == "itemcf")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "benches/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sets", nargs="*", metavar="SET", help="default: movies:0.05 movies shop")
    add("--binary", type=Path, metavar="PATH", help="time this itemcf instead of building one")
    add("--data", type=Path, default=HERE / "data", metavar="DIR", help="where data sets are kept")
    add("--seed", type=int, default=1, metavar="N", help="for the data and the checked samples")
    add("--repeat", type=int, default=1, metavar="N", help="the best of 2, the median of 3 or more")
    add("--peers", default=",".join(PEERS), metavar="A,B", help="default: %(default)s")
    add("--measures", action="store_true", help="time every other measure too")
    args = parser.parse_intermixed_args()

    args.peers = args.peers.split(",")
    for name in args.peers:
        if name not in PEERS:
            parser.error(f"--peers holds {name!r}, which is not one of {', '.join(PEERS)}")
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    if args.seed < 0:
        parser.error("--seed must be at least 0")
    if args.binary and not args.binary.is_file():
        parser.error(f"--binary: {args.binary} is not a file")
    try:
        names = args.sets or ["movies:0.05", "movies", "shop"]
        args.sets = [inputs.parse(name, args.seed) for name in names]
    except ValueError as error:
        parser.error(str(error))
    return args


def main() -> int:
    args = parse_arguments()
    binary = args.binary.resolve() if args.binary else build()
    cache = args.data.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    right = True
    for source in args.sets:
        # Outputs go beside the data: a temporary folder elsewhere may be held in memory.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            data = inputs.prepare(source, cache, Path(folder))
            print(f"### {source}\n", flush=True)
            right &= compare(args, binary, data, Path(folder))
            print(flush=True)
    return 0 if right else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"benches/run: {error}")
