"""Placing new samples, and matching the files that they come in."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import finedeme
from finedeme import limits
from finedeme.admixture.matching import match_sites
from finedeme.io.sites import Sites
from finedeme.simulation import write_vcf

OLD = np.r_[:20, 50:70]
NEW = np.r_[20:30, 70:80, 100:110]
EXPECTED = ["deme0"] * 10 + ["deme1"] * 10 + [None] * 10
COMPLEMENT = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demes, rewrite):
    """all.vcf, old.vcf, both.vcf, and the `result` of the old samples."""
    folder = tmp_path_factory.mktemp("assign")
    write_vcf(folder / "all.vcf", demes.chromosomes)
    rewrite(folder / "all.vcf", folder / "both.vcf", np.r_[OLD, NEW])
    rewrite(folder / "all.vcf", folder / "old.vcf", OLD)
    finedeme.cluster(
        finedeme.paint(folder / "old.vcf", quiet=True), folder / "result", seed=1, quiet=True
    )
    return folder


def demes_of(found, folder, demes):
    meant = {
        p: demes.labels[name] for name, p in finedeme.load(folder / "result").assignments.items()
    }
    return [meant.get(population) for population in found.assigned]


def test_members_are_placed_and_strangers_are_not(cli, folder, demes, tmp_path):
    before = {path: path.read_bytes() for path in (folder / "result").rglob("*") if path.is_file()}
    said = cli("assign", folder / "result", folder / "both.vcf", "-o", tmp_path)
    assert "20 of 30 new samples placed; 10 fit no population" in said
    assert before == {path: path.read_bytes() for path in before}
    found = finedeme.assign(folder / "result", folder / "both.vcf", tmp_path, quiet=True)
    assert demes_of(found, folder, demes) == EXPECTED and found.by_haplotypes.all()
    rows = [line.split("\t") for line in (tmp_path / "assignments.tsv").read_text().splitlines()]
    assert rows[0][:3] == ["sample", "population", "certainty"]
    assert [row[:2] for row in rows[1:]] == [
        [n, p or "none"] for n, p in zip(found.names, found.assigned, strict=True)
    ]


def test_sparse_pseudo_haploids_on_the_other_strand(folder, demes, rewrite, tmp_path):
    rng = np.random.default_rng(1)

    def ancient(fixed, calls):
        fixed[3:5] = fixed[4].translate(COMPLEMENT), fixed[3].translate(COMPLEMENT)
        alleles = [1 - int(call[rng.choice([0, 2])]) for call in calls]
        return rng.random() < 0.8 and (
            fixed,
            [f"{a}/{a}" if rng.random() < 0.5 else "./." for a in alleles],
        )

    new = rewrite(folder / "all.vcf", tmp_path / "new.vcf", NEW, ancient)
    found = finedeme.assign(folder / "result", [new, folder / "old.vcf"], quiet=True)
    placed = demes_of(found, folder, demes)
    assert placed[:20] == EXPECTED[:20] and placed[20:].count(None) >= 8
    assert not found.by_haplotypes.any() and found.typed.max() < 0.55 * found.sites


def test_bad_inputs_are_refused(cli, folder, rewrite, tmp_path):
    def moved(fixed, calls):
        fixed[1] = str(int(fixed[1]) + 1)
        return fixed, calls

    new = rewrite(folder / "all.vcf", tmp_path / "new.vcf", NEW, moved)
    result, old = folder / "result", folder / "old.vcf"
    for inputs, out, cause in [
        ([old, new], tmp_path / "out", "which is too few"),
        ([old], tmp_path / "out", "there are no new samples"),
        ([new], tmp_path / "out", "the inputs lack the result's samples"),
        ([folder / "both.vcf"], result, "give another -o"),
    ]:
        assert cause in cli("assign", result, *inputs, "-o", out, status=2)


def test_a_sparse_result_serves_as_any_other(folder, demes, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DENSE", 30)
    result, both = tmp_path / "result", folder / "both.vcf"
    finedeme.paint(folder / "old.vcf", result, quiet=True)
    assert finedeme.cluster(result, result, seed=1, quiet=True).coancestry.sparse
    assert demes_of(finedeme.assign(result, both, quiet=True), tmp_path, demes) == EXPECTED
    found = finedeme.ancestry(both, donors=result / "assignments.tsv", quiet=True)
    assert found.proportions.value[:20].max(axis=1).min() > 0.95


def test_a_results_populations_serve_as_sources(folder):
    panel = folder / "result/assignments.tsv"
    found = finedeme.ancestry(folder / "both.vcf", donors=panel, unlinked=True, quiet=True)
    assert sorted(found.sources) == ["P1", "P2"]
    assert found.proportions.value[:20].max(axis=1).min() > 0.85


@given(
    st.lists(
        st.sampled_from(["A,G", "C,T", "A,T", "G,C", "A,C,T", "AT,A"]), min_size=1, max_size=12
    ),
    st.randoms(),
)
def test_sites_match_in_any_order_of_rows_and_alleles(spelled, random):
    ours = Sites.of("2", np.arange(len(spelled)) + 1, "", spelled)
    order = random.sample(range(len(spelled)), len(spelled))
    shuffled = [random.sample(each := spelled[row].split(","), len(each)) for row in order]
    theirs = Sites.of(
        "chr2", np.array(order) + 1, "", [",".join(each).lower() for each in shuffled]
    )
    match = match_sites(ours, theirs, rad=False)
    for site, (row, recoding) in enumerate(zip(match.rows, match.recodings, strict=True)):
        assert order[row] == site and recoding.alleles == spelled[site]
        assert [spelled[site].split(",")[number] for number in recoding.numbers] == shuffled[row]


def test_strands_other_variants_and_ids():
    ours = Sites.of("1", [1, 2, 3, 4], ["rs1", "rs2", "rs3", "rs4"], ["A,G", "A,T", "A,C", "A,."])
    theirs = Sites.of("1", [11, 12, 13, 14], ours.id, ["C,T", "A,T", "A,G", "G,A"])
    match = match_sites(ours, theirs, rad=False)
    assert match.rows.tolist() == [0, -1, -1, 3]
    assert [match.recodings[n][:2] for n in (0, 3)] == [("A,G", (1, 0)), ("A,G", (1, 0))]
    numbered = [Sites.of("1", at, ["v1", "v2"], "A,G") for at in ([1, 2], [3, 4])]
    assert match_sites(*numbered, rad=False).rows.tolist() == [-1, -1]


def test_rad_loci_gain_the_new_samples_haplotypes():
    ours, theirs = (
        Sites.unplaced(2, ["7", "8"], ["AC,AT", "G,T"]),
        Sites.unplaced(2, ["8", "7"], ["GA,TA", "GT,AC"]),
    )
    match = match_sites(ours, theirs, rad=True)
    assert match.rows.tolist() == [1, -1] and match.recodings[0][:2] == ("AC,AT,GT", (2, 0))


def test_rad_tables_in_separate_files(tmp_path):
    rng = np.random.default_rng(2)
    haplotypes = np.array(["AAC", "ATC", "GTC", "GTT", "AAT"])
    frequencies = rng.dirichlet(np.full(5, 0.4), (400, 3)).cumsum(axis=2)
    demes = np.repeat([0, 1, 0, 1, 2], [12, 12, 3, 3, 3])
    calls = haplotypes[(rng.random((400, 33, 2, 1)) > frequencies[:, demes, None, :-1]).sum(axis=3)]
    for name, samples in (("old", range(24)), ("new", range(24, 33))):
        rows = [[f"s{n}" for n in samples], *(["/".join(row[n]) for n in samples] for row in calls)]
        (tmp_path / name).write_text("".join("\t".join(row) + "\n" for row in rows))
    result = finedeme.cluster(finedeme.paint(tmp_path / "old", quiet=True), seed=1, quiet=True)
    found = finedeme.assign(result, [tmp_path / "old", tmp_path / "new"], quiet=True)
    expected = [result.assignments["s0"], result.assignments["s12"], None]
    assert found.assigned == tuple(np.repeat(expected, 3))
