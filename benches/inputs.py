"""Turn the name of a data set into a plain CSV file."""

import gzip
import math
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SHAPES = ("movies", "shop")


@dataclass(frozen=True)
class Generated:
    """A data set that generate.py makes."""

    shape: str
    scale: float
    seed: int

    def __str__(self) -> str:
        return f"{self.shape}, scale {self.scale:g}, seed {self.seed}"


def parse(name: str, seed: int) -> Generated | Path:
    """Read `SHAPE`, `SHAPE:SCALE` or the path of a file."""
    shape, colon, text = name.partition(":")
    if shape not in SHAPES:
        if not Path(name).is_file():
            raise ValueError(f"{name!r} is neither a file nor one of {', '.join(SHAPES)}")
        return Path(name)
    try:
        scale = float(text) if colon else 1.0
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise ValueError(f"the scale in {name!r} should be a positive number, as in {shape}:0.05")
    return Generated(shape, scale, seed)


def prepare(source: Generated | Path, cache: Path, scratch: Path) -> Path:
    """Generate into `cache` or unpack into `scratch`, so that neither is timed."""
    if isinstance(source, Generated):
        return generate(source, cache)
    if source.suffix != ".gz":
        return source.resolve()
    unpacked = scratch / "input.csv"
    with gzip.open(source) as packed, unpacked.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return unpacked


def generate(source: Generated, cache: Path) -> Path:
    path = cache / f"{source.shape}-scale{source.scale}-seed{source.seed}.csv"
    if not path.exists():
        print(f"generating {path}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        # An interrupted run must not leave half a file in the cache.
        partial = path.with_suffix(".partial")
        script = Path(__file__).with_name("generate.py")
        options = [f"--scale={source.scale}", f"--seed={source.seed}"]
        command = [sys.executable, str(script), source.shape, str(partial), *options]
        subprocess.run(command, stdout=sys.stderr, check=True)
        partial.replace(path)
    return path
