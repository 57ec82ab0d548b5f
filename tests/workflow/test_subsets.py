"""Choosing and naming the samples of a painting that is already made."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import finedeme
from finedeme import limits
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.options.reading import Samples
from finedeme.quality import check
from finedeme.workflow.sources import matrix_source

QUIET = {"quiet": True, "threads": 1}


def listing(folder, names):
    (folder / "some.ids").write_text("\n".join(names))
    return folder / "some.ids"


@pytest.mark.parametrize("kind", ["dense", "sparse", "donors", "unlinked"])
def test_ids_keep_a_painting_its_blocks(vcf, simulation, tmp_path, monkeypatch, kind):
    names = list(simulation.labels)
    monkeypatch.setattr(limits, "MAX_DENSE", 10 if kind == "sparse" else 100)
    options = (
        {"donors": simulation.labels} if kind == "donors" else {"unlinked": kind == "unlinked"}
    )
    whole = finedeme.paint(vcf, tmp_path / "all", **options, **QUIET)
    rows = np.arange(6, 18)
    columns = np.arange(3) if kind == "donors" else rows
    ids = listing(tmp_path, names[:5:-1])
    monkeypatch.setattr(check, "find_relatives", None)  # their findings are stored
    finedeme.cluster(tmp_path / "all", tmp_path / "some", ids=ids, seed=1, **QUIET)
    for result in finedeme.load(tmp_path / "some"), finedeme.cluster(whole, ids=ids, **QUIET):
        some = result.coancestry
        assert (some.names, some.sparse) == (tuple(names[6:]), kind == "sparse")
        assert np.array_equal(some.dense().counts, whole.dense().counts[np.ix_(rows, columns)])
        assert np.array_equal(some.blocks.rows(np.arange(12)), whole.blocks.rows(rows, columns))
        assert np.array_equal(some.missingness, whole.missingness[rows])
        assert result.evidence is not None and result.diversity is not None
        assert np.array_equal(result.labels == result.labels[0], np.arange(12) < 6)


def test_a_subset_does_not_replace_its_painting(cli, finished, simulation, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "all")
    ids = listing(tmp_path, list(simulation.labels)[:12])
    assert "is an input" in cli("run", folder, "--ids", ids, "-o", folder, "--overwrite", status=2)
    cli("run", folder, "--ids", ids, "-o", tmp_path / "some")
    assert "chosen from a painting of 18" in (tmp_path / "some/report.html").read_text()


@pytest.fixture
def with_relatives(finished):
    pairs = [RelatedPair(f"ind{a}", f"ind{a + 1}", "first-degree", 0.25) for a in (0, 2)]
    quality = Quality(set_aside={"poor": "few calls"}, related=pairs, held_out=("ind1", "ind3"))
    return replace(finedeme.load_matrix(finished), quality=quality, origin=None)


def test_findings_follow_the_samples(with_relatives, tmp_path):
    ids = listing(tmp_path, ["poor", "ind1", *(f"ind{n}" for n in range(4, 18))])
    quality = finedeme.cluster(with_relatives, ids=ids, **QUIET).coancestry.quality
    assert (quality.held_out, [p[:2] for p in quality.related]) == (("ind1",), [("ind0", "ind1")])
    with pytest.raises(InputError, match="2 of its 4 samples were held out"):
        finedeme.cluster(with_relatives, ids=listing(tmp_path, ["ind1", "ind3", "ind4", "ind5"]))


@pytest.mark.parametrize("sparse", [False, True])
def test_names_rename_a_painting(with_relatives, sparse):
    from scipy.sparse import csr_array

    matrix = with_relatives
    if sparse:
        matrix = replace(matrix, counts=csr_array(matrix.counts), lengths=csr_array(matrix.lengths))
    names = tuple(name.upper() for name in matrix.names)
    result = finedeme.cluster(matrix, names=names, **QUIET)
    assert (result.names, result.coancestry.quality.held_out) == (names, ("IND1", "IND3"))
    with pytest.raises(InputError, match="17 names were given for 18 samples"):
        finedeme.cluster(matrix, names=names[1:])


class Frame(np.ndarray):
    """As much of a pandas one as is used."""


@pytest.mark.parametrize("kind", ["shuffled", "numbered rows", "through R"])
def test_a_frame_of_samples_is_not_taken_for_donor_groups(counts, kind):
    names = [f"s-{n}" for n in range(12)]
    order = np.roll(np.arange(12), 5 * (kind == "shuffled"))
    frame = counts[:, order].copy().view(Frame)
    frame.index = range(12) if kind == "numbered rows" else names
    frame.columns = [names[n].replace("-", "." if kind == "through R" else "-") for n in order]
    matrix = matrix_source(frame, Samples(), None).matrix
    assert (matrix.names, matrix.donors) == (tuple(names), None)
    assert np.array_equal(matrix.counts, counts) and np.array_equal(frame, counts[:, order])
