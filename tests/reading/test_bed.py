"""PLINK files, written here bit by bit from the format's description."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finedeme.errors import InputError
from finedeme.io.genotypes.bed import is_bed, read_bed


def write_bed(folder, dosage, ids=None):
    """`dosage` is sites x samples, counting the first allele; -1 is missing."""
    sites, samples = dosage.shape
    codes = np.pad(np.array([3, 2, 0, 1])[dosage], [(0, 0), (0, -samples % 4)])
    packed = (codes.reshape(sites, -1, 4) << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
    (folder / "a.b.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    ids = ids or [f"fam {i:03}" for i in range(samples)]
    (folder / "a.b.fam").write_text("".join(f"{pair} 0 0 0 -9\n" for pair in ids))
    (folder / "a.b.bim").write_text("".join(f"1\trs{k}\t0\t{k}\tA\tG\n" for k in range(sites)))
    return folder / "a.b.bed"


@given(sites=st.integers(1, 30), samples=st.integers(1, 9), step=st.integers(1, 4))
def test_round_trip(tmp_path_factory, sites, samples, step):
    dosage = np.random.default_rng([sites, samples]).integers(-1, 3, (sites, samples))
    path = write_bed(tmp_path_factory.mktemp("bed"), dosage)
    assert is_bed(path)
    loci = pickle.loads(pickle.dumps(read_bed([path, path])))
    assert loci.names == tuple(f"{i:03}" for i in range(samples))
    pieces = loci.select(loci.names[::-1]).between(1, 2 * sites, step)
    read = np.concatenate([piece.read().sum(axis=2).clip(-1) for piece in pieces])
    assert np.array_equal(read, np.tile(dosage, (2, 1))[1::step, ::-1])
    assert np.allclose(loci.missingness(), (dosage < 0).mean(axis=0))


def test_repeated_ids_take_their_family(tmp_path):
    path = write_bed(tmp_path, np.zeros((2, 2), int), ["north 1", "south\t1"])
    assert read_bed([path]).names == ("north_1", "south_1")


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".bed", lambda content: content[:-1], "cut off"),
        (".bed", lambda content: b"\x6c\x1b\x00" + content[3:], "not a SNP-major"),
        (".bim", lambda content: content * 2, "do not belong together"),
        (".fam", lambda content: content[:-8], "line 5: 3 columns"),
        (".fam", lambda content: b"", "empty"),
        (".fam", None, r"a\.b\.fam: no such file"),
    ],
)
def test_faults_are_named(tmp_path, suffix, change, message):
    path = write_bed(tmp_path, np.ones((3, 5), int))
    damaged = path.with_suffix(suffix)
    damaged.write_bytes(change(damaged.read_bytes())) if change else damaged.unlink()
    with pytest.raises(InputError, match=message):
        read_bed([path])
