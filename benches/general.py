"""Time the general jobs beside their peers, whole processes on two threads.

    general.py words BINARY DIR    word count beside DuckDB, Polars and, with --hadoop, Hadoop
    general.py codecs BINARY DIR   convert on 1 GB of rows, beside pigz and zstd

Data is generated into DIR. Every result is compared with the peer's, or with the input.
"""

import argparse
import filecmp
import shutil
import subprocess
import sys
from pathlib import Path

import inputs
import timing

HERE = Path(__file__).resolve().parent
WORDS = [sys.executable, str(HERE / "words.py")]
ENDINGS = ("gz", "zst", "deflate", "snappy", "lz4", "lzo", "lzo_deflate", "bz2")
PACKERS = {"gz": ["pigz", "-p2"], "zst": ["zstd", "-q", "-T2"]}


def best(command: list[str], output: Path, repeat: int) -> timing.Run:
    runs = []
    for _ in range(repeat):
        shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        runs.append(timing.run(command))
    return min(runs, key=lambda run: run.seconds)


def check_equal(a: Path, b: Path) -> None:
    if not filecmp.cmp(a, b, shallow=False):
        sys.exit(f"{a} and {b} differ")


def words(args: argparse.Namespace) -> None:
    ours, theirs, hadoops = (args.data / name for name in ("ours", "theirs.txt", "hadoops"))
    print("| Shape | Program | Seconds | Peak RSS, MiB | Time / itemcf's |")
    print("| --- | --- | ---: | ---: | ---: |")
    for shape in ("few", "zipf", "random"):
        text = args.data / f"{shape}-seed{args.seed}.txt"
        if not text.exists():
            subprocess.run([*WORDS, "generate", shape, text, f"--seed={args.seed}"], check=True)
        files = [str(text), str(theirs)]
        count = [args.binary, "wordcount", "--threads=2", str(text), str(ours)]
        runs = {"itemcf": best(count, ours, args.repeat)}
        for peer in ("duckdb", "polars"):
            runs[peer] = best([*WORDS, "count", peer, *files], theirs, args.repeat)
            check_equal(ours / "part-r-00000", theirs)
        if shape == "random":
            runs["itemcf in 256M"] = best([*count, "--memory=256M"], ours, args.repeat)
            check_equal(ours / "part-r-00000", theirs)
        if args.hadoop:
            script = HERE.parent / "tests/hadoop/wordcount"
            runs["hadoop"] = best([str(script), str(text), str(hadoops)], hadoops, 1)
            check_equal(ours / "part-r-00000", hadoops / "part-r-00000")
        for name, run in runs.items():
            ratio = run.seconds / runs["itemcf"].seconds
            figures = f"{run.seconds:.2f} | {run.peak_mib:,.0f} | {ratio:.2f}"
            print(f"| {shape} | {name} | {figures} |", flush=True)


def codecs(args: argparse.Namespace) -> None:
    rows, back = args.data / "rows.csv", args.data / "back.csv"
    movies = inputs.generate(inputs.Generated("movies", 1.0, args.seed), args.data)
    with rows.open("wb") as out:
        while out.tell() < 950e6:
            with movies.open("rb") as part:
                shutil.copyfileobj(part, out)
    print(f"{rows.stat().st_size / 1e6:,.0f} MB\n")
    print("| Ending | Program | Packing, s | Unpacking, s | Compression ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    for ending in ENDINGS:
        packed = args.data / f"rows.{ending}"
        convert = [args.binary, "convert", "--threads=2"]
        commands = {
            "itemcf": ([*convert, str(rows), str(packed)], [*convert, str(packed), str(back)])
        }
        if peer := PACKERS.get(ending):
            # itemcf waits until its output is on the disk, so the peer must too.
            shell = ["sh", "-c", 'to=$1; shift; "$@" > "$to" && sync "$to"', "sh"]
            commands[peer[0]] = (
                [*shell, str(packed), *peer, "-c", str(rows)],
                [*shell, str(back), *peer, "-dc", str(packed)],
            )
        for name, (pack, unpack) in commands.items():
            repeat = args.repeat if peer else 1
            there, again = best(pack, packed, repeat), best(unpack, back, repeat)
            check_equal(rows, back)
            ratio = rows.stat().st_size / packed.stat().st_size
            figures = f"{there.seconds:.2f} | {again.seconds:.2f} | {ratio:.2f}"
            print(f"| {ending} | {name} | {figures} |", flush=True)
        packed.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["words", "codecs"])
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=1, help="take the best of this many")
    parser.add_argument("--hadoop", action="store_true", help="needs Java and Maven")
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    (words if args.job == "words" else codecs)(args)


if __name__ == "__main__":
    main()
