"""A painting in shards, beside the same painting made whole.

python -m benchmarks.shards [--samples N] [--sites N] [--shards N] [--seed S] [OPTION ...]

Other options go to `finedeme paint`. The shards are run one after another, on one thread.
"""

import argparse
import filecmp
import tempfile
from pathlib import Path

from benchmarks.measure import FINEDEME, measure, print_table
from benchmarks.scale import write_study


def rows(folder, arguments, options):
    def run(*words):
        return measure([*FINEDEME, *words, "--threads", 1], cwd=folder)

    write_study(folder / "study", arguments.samples, arguments.sites, 10, arguments.seed)
    paint, count = ["paint", "study.pgen", *options, "-o"], arguments.shards
    whole = run(*paint, "whole")
    yield "whole", whole.cpu, whole.mib
    first, *rest = (run(*paint, "parts", "--shard", f"{n + 1}/{count}") for n in range(count))
    yield f"first of {count} shards", first.cpu, first.mib
    mean = sum(cost.cpu for cost in rest) / len(rest)
    yield "each other shard", mean, max(cost.mib for cost in rest)
    merged = run("merge", "parts", "-o", "parts")
    yield "merge", merged.cpu, merged.mib
    for path in (folder / "whole").glob("coancestry.*"):
        if not filecmp.cmp(path, folder / "parts" / path.name, shallow=False):
            raise RuntimeError(f"the merged {path.name} differs from the whole one")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"samples": 12_000, "sites": 20_000, "shards": 10, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        print_table(["job", "CPU s", "MiB"], rows(Path(folder), *parser.parse_known_args()))


if __name__ == "__main__":
    main()
