"""The report: its time, memory and size, with every table and figure.

    python -m benchmarks.report [--samples N ...] [FOLDER ...]

Without result folders, it first runs finedeme on simulations of these sizes.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import finedeme
from benchmarks.measure import FINEDEME, measure, print_table
from finedeme.simulation import simulate

REPEATS = 3


def simulated_result(folder, samples):
    """Demes of 25 to 100 samples, with labels, scattered over Europe."""
    demes = max(4, samples // 100)
    study = simulate(demes, samples // demes, drift=0.7)
    places = np.random.default_rng(0).uniform((43, -1), (53, 25), (len(study.names), 2))
    coordinates = dict(zip(study.names, places.tolist(), strict=True))
    known = {"labels": study.labels, "coordinates": coordinates}
    finedeme.run(study.chromosomes, folder, seed=1, quiet=True, **known)
    return folder


def row(folder, scratch):
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    command = [*FINEDEME, "report", folder, "-o", scratch, "--overwrite", "--threads", 1]
    repeats = REPEATS if summary["n"] < 5000 else 1
    cost = min((measure(command) for _ in range(repeats)), key=lambda cost: cost.cpu)
    megabytes = (scratch / "report.html").stat().st_size / 1e6
    return f"{summary['n']:,}", summary["k"], cost.cpu, cost.mib, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--samples", nargs="+", type=int, default=[100, 1000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = (simulated_result(Path(scratch, f"n{n}"), n) for n in arguments.samples)
        folders = enumerate(arguments.folders or made)
        rows = (row(folder, Path(scratch, f"report{i}")) for i, folder in folders)
        print_table(["samples", "populations", "CPU s", "MiB", "page, MB"], rows)


if __name__ == "__main__":
    main()
