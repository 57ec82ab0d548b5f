import numpy as np
import pytest

from finedeme.io.text.matrix import write_matrix
from finedeme.simulation import simulate, write_vcf


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda _: 7)


@pytest.fixture(scope="session")
def counts():
    """Three populations of four."""
    truth = np.arange(12) // 4
    counts = np.random.default_rng(1).poisson(200 + 150 * (truth[:, None] == truth)).astype(float)
    np.fill_diagonal(counts, 0)
    return counts


@pytest.fixture(scope="session")
def matrix(tmp_path_factory, counts):
    path = tmp_path_factory.mktemp("matrix") / "small.chunkcounts.out"
    write_matrix(path, [f"s{i}" for i in range(12)], counts, c=1.0)
    return path


@pytest.fixture(scope="session")
def simulation():
    return simulate(demes=3, size=6, chromosomes=3, sites=1500, megabases=60, drift=0.9)


@pytest.fixture(scope="session")
def vcf(tmp_path_factory, simulation):
    path = tmp_path_factory.mktemp("vcf") / "small.vcf"
    write_vcf(path, simulation.chromosomes)
    return path


@pytest.fixture(scope="session")
def finished(tmp_path_factory, cli, vcf):
    """The folder of a whole run with seed 1. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("finished")
    cli("run", vcf, "-o", folder, "--seed", 1, "--threads", 2)
    return folder


@pytest.fixture(scope="session")
def same_result(finished):
    """Asserts that a folder has the bytes of `finished` in every file that the seed fixes."""

    def check(folder):
        fixed = ("coancestry.chunkcounts.out", "coancestry.chunklengths.out", "assignments.tsv")
        for name in (*fixed, "tree.nwk", "mcmc.xml", "tree.xml"):
            assert (folder / name).read_bytes() == (finished / name).read_bytes(), (folder, name)

    return check
