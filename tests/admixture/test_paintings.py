"""`cp -s` and `cp -b`, against the painter's exact totals and ChromoPainter's own files."""

import gzip
import subprocess

import numpy as np
import pytest

from finedeme.admixture import paths
from finedeme.io.text.grid import read_grid

SITES, STEP = 60, 2e-4
NAMES = list("abxcde")
MODEL = ("-n", 500, "-M", 0.01)


@pytest.fixture
def flags(tmp_path, monkeypatch):
    """Six samples, of whom x is left out."""
    monkeypatch.setattr(paths, "SEGMENT_CELLS", 1)
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    founders = rng.integers(2, size=(4, SITES))
    rows = founders[rng.integers(4, size=(12, 6)).repeat(10, axis=1), range(SITES)]
    positions = 1000 * np.arange(1, SITES + 1)
    head = ["12", str(SITES), " ".join(["P", *map(str, positions)])]
    (tmp_path / "a.phase").write_text("\n".join([*head, *("".join(map(str, r)) for r in rows), ""]))
    rates = [f"{at} {STEP / 1000 * (at < positions[-1])}\n" for at in positions]
    (tmp_path / "a.rec").write_text("".join(["start.pos recom.rate.perbp\n", *rates]))
    (tmp_path / "a.ids").write_text("a P 1\nb P 1\nx P 0\nc Q 1\nd Q 1\ne R 1\n")
    (tmp_path / "a.pop").write_text("Q D\nP D\nR R\n")
    return "-g", "a.phase", "-r", "a.rec", "-t", "a.ids", *MODEL


def read(path):
    """The header's words, and each haplotype's rows."""
    with gzip.open(path, "rt") as file:
        header, rows = next(file).split(), {}
        for words in map(str.split, file):
            if words[0] == "HAP":
                current = rows[words[2], int(words[1])] = []
            else:
                current.append(list(map(float, words)))
    return header, {key: np.array(each) for key, each in rows.items()}


def lengths(chances):
    """The cM copied, from sites x donors."""
    return np.trapezoid(chances, dx=100 * STEP, axis=0)


def test_paintings_and_probabilities_average_to_the_exact_totals(cli, flags):
    cli("cp", *flags, "-a", 2, 3, "-s", 4000, "-b", "-S", 1, "-o", "out")
    header, drawn = read("out.samples.out.gz")
    columns, chances = read("out.copyprobsperlocus.out.gz")
    assert header[18:21] == ["nsamples", "=", "4000,"] and columns == ["pos", *"abcde"]
    assert list(drawn) == list(chances) == [("b", 1), ("b", 2), ("c", 1), ("c", 2)]
    counts, exact = (
        read_grid(f"out.chunk{kind}.out", whole=True)[3] for kind in ("counts", "lengths")
    )
    for row, name in enumerate("bc"):
        both = np.vstack([drawn[name, copy] for copy in (1, 2)]).astype(int)
        assert both[:4000, 0].tolist() == list(range(1, 4001))
        haplotypes = both[:, 1:]
        donors = np.array(NAMES)[(haplotypes + 1) // 2 - 1][..., None] == list("abcde")
        per_site = sum(chances[name, copy][::-1, 1:] for copy in (1, 2))
        assert lengths(per_site) == pytest.approx(exact[row], abs=1e-4)
        assert 2 * donors.mean(axis=0) == pytest.approx(per_site, abs=0.04)
        # A jump may land on the haplotype that it left, which no painting shows.
        starts = np.diff(haplotypes, prepend=0) != 0
        jump = -np.expm1(-500 * STEP) / 8
        unseen = jump / (jump + np.exp(-500 * STEP))
        chunks = (donors * np.where(starts, 1, unseen)[..., None]).sum(axis=1)
        assert 2 * chunks.mean(axis=0) == pytest.approx(counts[row], rel=0.03, abs=0.02)


def test_a_seed_fixes_the_paintings(cli, flags, tmp_path):
    for root, seed, threads in (("one", 1, 1), ("same", 1, 2), ("other", 2, 1)):
        cli("cp", *flags, "-a", 0, 0, "-s", 3, "--seed", seed, "--threads", threads, "-o", root)
    one, same, other = (
        (tmp_path / f"{r}.samples.out.gz").read_bytes() for r in ("one", "same", "other")
    )
    assert one == same != other


@pytest.mark.parametrize("who", [("-a", 0, 0), ("-f", "a.pop", 0, 0)])
def test_the_probabilities_are_chromopainters(cli, flags, peers, who):
    cli("cp", *flags, *who, "-s", 2, "-b", "-o", "ours")
    command = [peers / "fs", "cp", *flags, *who, "-s", 2, "-b", "-o", "theirs"]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    (header, ours), (their_header, theirs) = (
        read(f"{r}.copyprobsperlocus.out.gz") for r in ("ours", "theirs")
    )
    assert header == their_header and list(ours) == list(theirs)
    assert np.array(list(ours.values())) == pytest.approx(np.array(list(theirs.values())), abs=1e-5)
    (header, ours), (their_header, theirs) = (
        read(f"{r}.samples.out.gz") for r in ("ours", "theirs")
    )
    assert header[:21] == their_header[:21]
    assert {key: rows.shape for key, rows in ours.items()} == {
        k: rows.shape for k, rows in theirs.items()
    }
