"""Time the main job within a memory budget, beside the same job without one.

    budget.py BINARY DIR [SET=BUDGET ...]

A set is `movies`, `shop`, either with a scale (`movies:3`), and with `+uuid` for UUID user ids.
Settings are the defaults. It fails if the budget changes a byte.
"""

import argparse
import filecmp
import json
import subprocess
import sys
from pathlib import Path

import inputs
import timing

USUAL = ["movies=128M", "movies+uuid=128M", "shop=256M", "shop+uuid=256M"]
# Spreads the users' numbers over 36 characters, in no order of theirs.
AS_UUID = """BEGIN { FS = OFS = "," } {
    $1 = sprintf("%08x-%04x-4%03x-a%03x-%012x", $1 * 40503 % 2147483647, $1 % 65521,
                 $1 % 4093, $1 % 4091, $1); print }"""


def with_uuids(plain: Path) -> Path:
    path = plain.with_suffix(".uuid-users.csv")
    if not path.exists():
        partial = path.with_suffix(".partial")
        with partial.open("wb") as out:
            subprocess.run(["awk", AS_UUID, plain], stdout=out, check=True)
        partial.replace(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=USUAL)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    print("| Data | Budget | Seconds | Over unbounded | Peak RSS / budget | Item pairs, 10^9 |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for entry in args.sets:
        name, budget = entry.split("=")
        data = inputs.prepare(
            inputs.parse(name.removesuffix("+uuid"), args.seed), args.data, args.data
        )
        data = with_uuids(data) if name.endswith("+uuid") else data
        job = [args.binary, f"--input={data}", "--threads=2", "--overwrite", "--summary=-"]
        outputs = [args.data / "free.csv", args.data / "held.csv"]
        free = timing.run([*job, f"--output={outputs[0]}"])
        held = timing.run([*job, f"--output={outputs[1]}", f"--memory={budget}"])
        if not filecmp.cmp(outputs[0], outputs[1], shallow=False):
            sys.exit(f"{entry}: the budget changed the result")
        pairs = json.loads(held.stdout)["stages"][4]["counters"]["COOCCURRENCES"]
        ratios = [held.seconds / free.seconds, held.peak_mib / int(budget.removesuffix("M"))]
        figures = " | ".join(f"{figure:.2f}" for figure in [held.seconds, *ratios, pairs / 1e9])
        print(f"| {name} | {budget} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
