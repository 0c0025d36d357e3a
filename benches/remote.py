"""Time the whole job from local disk, S3 and HDFS, with both servers on loopback."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/cluster"))

import servers

import timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("ratings", help="a CSV file")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as local,
        servers.seaweedfs() as s3,
        servers.minicluster() as hdfs,
    ):
        for name in [name for name in os.environ if name.startswith(("AWS_", "HADOOP_"))]:
            del os.environ[name]
        os.environ.update(s3.environment | hdfs.environment)
        places = {"local disk": local, "S3": f"{s3.url}/bench", "HDFS": f"{hdfs.url}/bench"}
        for place in places.values():
            timing.run([options.binary, "convert", options.ratings, f"{place}/ratings.csv"])

        # In turns, so that a busy moment does not fall on one of them. The first warms the servers.
        runs: dict[str, list[timing.Run]] = {name: [] for name in places}
        for _ in range(1 + options.runs):
            for name, place in places.items():
                job = ["--input", f"{place}/ratings.csv", "--output", f"{place}/lists"]
                runs[name].append(timing.run([options.binary, *job]))

    seconds = {name: timing.typical([run.seconds for run in runs[name][1:]]) for name in places}
    print("| Input and output | Seconds | Against local disk | Peak MiB |")
    print("| --- | ---: | ---: | ---: |")
    for name in places:
        ratio, peak = seconds[name] / seconds["local disk"], max(r.peak_mib for r in runs[name])
        print(f"| {name} | {seconds[name]:.2f} | {ratio:.2f}x | {peak:.0f} |")


if __name__ == "__main__":
    main()
