"""Phased genotypes, from the inputs to the files."""

import csv
import gzip
from dataclasses import replace

import numpy as np
import pytest
from cyvcf2 import VCF

import finedeme
from finedeme import limits
from finedeme.admixture.local import likelihoods

FIXED = ("ancestry.tsv", "tracts.tsv", "dates.tsv", "local-ancestry.vcf.gz", "ancestry.html")


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def calls(found):
    return np.vstack([each.calls[each.bins] for each in found.local.chromosomes])


def ancestry(mixed, chromosomes=None, **options):
    inputs = chromosomes or mixed.chromosomes
    return finedeme.ancestry(inputs, donors=mixed.donors, labels=mixed.kinds, quiet=True, **options)


def test_calls_shares_and_dates_are_the_true_ones(mixed, found):
    known = np.array(list(mixed.kinds.values())) != "other"
    assert np.mean((calls(found) != mixed.truth)[:, known.repeat(2)]) < 0.025
    value, low, high = (each[known] for each in found.hybrid_index)
    assert np.abs(value - mixed.shares[known]).mean() < 0.01
    assert np.mean((low <= mixed.shares[known]) & (mixed.shares[known] <= high)) >= 0.9
    dates = {date.group: date for date in found.dates}
    assert dates["mosaic"].generations == pytest.approx(12, 0.2)
    assert dates["pure"].generations is None and dates["F1"].generations is None
    assert np.array_equal(found.unexplained, ~known)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_large_panel_is_searched_for_likely_donors(mixed, found, monkeypatch, missing):
    monkeypatch.setattr(limits, "MAX_DENSE", 39)
    monkeypatch.setattr(likelihoods, "SAMPLED", 4)
    rng = np.random.default_rng(0)
    chromosomes = [
        replace(each, alleles=np.where(rng.random(each.alleles.shape) < missing, -1, each.alleles))
        for each in mixed.chromosomes
    ]
    sparse, known = ancestry(mixed, chromosomes), np.array([*mixed.kinds.values()]) != "other"
    assert any("sparsely" in note for note in sparse.notes)
    assert np.mean((calls(sparse) != calls(found))[:, known.repeat(2)]) < 0.02
    assert sparse.dates[0].generations == pytest.approx(found.dates[0].generations, 0.1)


def test_a_small_panel_is_copied_whole_even_sparsely(mixed, found):
    sparse = ancestry(mixed, sparse=True, ne=found.copying_model.ne, mu=found.copying_model.mu)
    exact = ancestry(mixed, exact=True, ne=found.copying_model.ne, mu=found.copying_model.mu)
    assert np.array_equal(calls(sparse), calls(exact)) and not exact.notes
    with pytest.raises(finedeme.InputError, match="--sparse needs the linked model"):
        ancestry(mixed, sparse=True, unlinked=True)


def test_unphased_calls_stay_unphased_in_separate_files(files, rewrite, tmp_path):
    def unphase(fixed, calls):
        return fixed, [
            call.replace("|", "/") if int(fixed[1]) % 50 == 0 else call for call in calls
        ]

    together = rewrite(files / "all.vcf", tmp_path / "all.vcf", change=unphase)
    apart = [
        rewrite(together, tmp_path / name, samples)
        for name, samples in (("panel.vcf", slice(40)), ("targets.vcf", slice(40, None)))
    ]
    one, two = (
        finedeme.ancestry(inputs, donors=files / "panel.tsv", quiet=True)
        for inputs in (together, apart)
    )
    assert np.array_equal(one.proportions.value, two.proportions.value)


def test_crosses_are_told_apart(mixed, found):
    unlike = np.mean(mixed.truth[:, ::2] != mixed.truth[:, 1::2], axis=0)
    for kind in ("F1", "backcross", "pure", "mosaic"):
        rows = mixed.rows(kind)
        assert found.heterozygosity.value[rows] == pytest.approx(unlike[rows], abs=0.06)


def test_switch_errors_change_neither_shares_nor_dates(mixed, found):
    rng, chromosomes = np.random.default_rng(1), []
    for each in mixed.chromosomes:
        alleles = each.alleles.copy()
        pairs = alleles[2 * len(mixed.donors) :].reshape(len(mixed.kinds), 2, -1)
        steps = np.diff(each.positions, prepend=0) * 1e-8
        swapped = np.cumsum(rng.random((len(pairs), 1, len(steps))) < 20 * steps, axis=2) % 2
        pairs[:] = np.where(swapped, pairs[:, ::-1], pairs)
        chromosomes.append(replace(each, alleles=alleles))
    switched, rows = ancestry(mixed, chromosomes), mixed.rows("mosaic")
    assert switched.dates[0].generations == pytest.approx(found.dates[0].generations, 0.1)
    assert switched.hybrid_index.value[rows] == pytest.approx(mixed.shares[rows], abs=0.04)
    assert np.median(switched.local.switch_errors[rows]) == pytest.approx(20, 0.3)
    assert switched.heterozygosity.value[mixed.rows("F1")].min() > 0.9


def test_gaps_in_one_source_do_not_favour_the_other(mixed):
    rng, chromosomes = np.random.default_rng(2), []
    for each in mixed.chromosomes:
        alleles = each.alleles.copy()
        alleles[:40][(rng.random((20, 4000)) < 0.2).repeat(2, axis=0)] = -1
        alleles[80:82, rng.random(4000) < 0.3] = -1
        chromosomes.append(replace(each, alleles=alleles))
    rows = mixed.rows("mosaic")
    errors = ancestry(mixed, chromosomes).hybrid_index.value[rows] - mixed.shares[rows]
    assert abs(errors.mean()) < 0.01 and np.abs(errors).max() < 0.06


def test_targets_without_calls_or_phase_cost_the_others_nothing(
    mixed, files, found, rewrite, tmp_path
):
    pure, f1 = mixed.rows("pure")[:3], mixed.rows("F1")[0]

    def damaged(fixed, calls):
        calls[40 + pure[0]] = "./."
        calls[40 + pure[1]] = "./." if fixed[0] == "2" else calls[40 + pure[1]]
        calls[40 + f1] = "/".join(sorted(calls[40 + f1].split("|")))
        return fixed, calls

    vcf = rewrite(files / "all.vcf", tmp_path / "damaged.vcf", change=damaged)
    again = finedeme.ancestry(vcf, tmp_path, donors=mixed.donors, quiet=True)
    rows, index = mixed.rows("mosaic"), again.hybrid_index.value
    assert np.array_equal(calls(again)[:, : 2 * len(rows)], calls(found)[:, : 2 * len(rows)])
    assert np.isnan(index[pure[0]]) and index[[pure[1], f1]] == pytest.approx([0, 0.5], abs=0.1)
    assert again.heterozygosity.value[f1] > 0.75
    assert again.notes[-1].endswith(f"t{pure[1]} and t{f1}.")
    assert sum(1 for _ in VCF(tmp_path / "local-ancestry.vcf.gz")) == 8000


def test_the_files_agree_with_the_inputs_and_each_other(mixed, files, found):
    out = files / "out"
    assert table(out / "sources.tsv") == [{"source": s, "donors": "20"} for s in "AB"]
    shares = table(out / "ancestry.tsv")
    assert list(shares[0]) == ["sample", "source", "proportion", "low", "high"]
    assert [float(row["proportion"]) for row in shares] == pytest.approx(
        found.proportions.value.ravel(), abs=1e-6
    )
    dates = {row["group"]: row for row in table(out / "dates.tsv")}
    assert (dates["pure"]["generations"], dates["pure"]["finding"]) == ("", "no evidence")

    vcf = VCF(out / "local-ancestry.vcf.gz")
    assert vcf.samples == list(mixed.kinds) and "##ANCESTRY=<A=0,B=1>" in vcf.raw_header
    places, alleles, sources = [], [], []
    for site in vcf:
        places.append((site.CHROM, site.POS))
        alleles.append(site.genotype.array()[:, :2].ravel())
        sources.append(np.hstack([site.format("AN1"), site.format("AN2")]).ravel())
        chances = site.format("ANP2")
        assert (np.take_along_axis(chances, site.format("AN2"), axis=1) >= 0.5).all()
    assert places == [(c.chromosome, at) for c in mixed.chromosomes for at in c.positions]
    assert np.array_equal(alleles, np.hstack([c.alleles[80:] for c in mixed.chromosomes]).T)
    assert np.array_equal(sources, calls(found))

    rows, rebuilt = {place: n for n, place in enumerate(places)}, np.full(mixed.truth.shape, -1)
    for tract in table(out / "tracts.tsv"):
        start, end = (rows[tract["chromosome"], int(tract[edge])] for edge in ("start", "end"))
        column = 2 * int(tract["sample"][1:]) + int(tract["haplotype"]) - 1
        rebuilt[start : end + 1, column] = "AB".index(tract["source"])
        assert 0.5 <= float(tract["probability"]) <= 1
    assert np.array_equal(rebuilt, sources)


def test_a_stopped_run_resumes_to_the_same_bytes(files, found, tmp_path, monkeypatch):
    options = {"donors": files / "panel.tsv", "labels": files / "kinds.tsv", "probabilities": True}
    paint, painted, allowed = likelihoods._paint, [], [3]

    def counted(piece):
        if len(painted) == allowed[0]:
            raise KeyboardInterrupt
        painted.append(piece)
        return paint(piece)

    monkeypatch.setattr(likelihoods, "_paint", counted)
    with pytest.raises(KeyboardInterrupt):
        finedeme.ancestry(files / "all.vcf", tmp_path, threads=1, quiet=True, **options)
    assert not list(tmp_path.glob("*.tsv"))
    allowed[0] = 8  # two chromosomes, and two batches each of donors and targets
    for _ in range(2):
        again = finedeme.ancestry(files / "all.vcf", tmp_path, threads=1, quiet=True, **options)
        assert np.array_equal(calls(again), calls(found))
    for name in FIXED:
        assert (tmp_path / name).read_bytes() == (files / "out" / name).read_bytes(), name


def test_a_dask_cluster_gives_the_same_bytes(files, found, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"donors": files / "panel.tsv", "labels": files / "kinds.tsv", "probabilities": True}
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        finedeme.ancestry(files / "all.vcf", tmp_path, scheduler=client, quiet=True, **options)
    for name in FIXED:
        assert (tmp_path / name).read_bytes() == (files / "out" / name).read_bytes(), name


def test_targets_may_have_a_file_of_their_own(files, found, rewrite, tmp_path):
    def swapped(fixed, calls):
        fixed[0], fixed[3], fixed[4] = f"chr{fixed[0]}", fixed[4], fixed[3]
        return fixed, [call.translate(str.maketrans("01", "10")) for call in calls]

    donors = rewrite(files / "all.vcf", tmp_path / "donors.vcf", slice(40))
    targets = rewrite(files / "all.vcf", tmp_path / "targets.vcf", slice(40, None), swapped)
    apart = finedeme.ancestry([donors, targets], donors=files / "panel.tsv", quiet=True)
    assert np.array_equal(calls(apart), calls(found))


def test_haploid_chromosomes_and_awkward_names_are_written_as_they_are(
    mixed, files, rewrite, tmp_path
):
    def first_is_haploid(fixed, calls):
        calls[40] = calls[40][0] if fixed[0] == "2" else calls[40]
        return fixed, calls

    vcf = rewrite(files / "all.vcf", tmp_path / "x.vcf", change=first_is_haploid)
    names = {"A": "=A+<b>", "B": "2 é"}
    donors = {sample: names[source] for sample, source in mixed.donors.items()}
    finedeme.ancestry(vcf, tmp_path, donors=donors, quiet=True)
    with gzip.open(tmp_path / "local-ancestry.vcf.gz", "rt") as file:
        last = file.readlines()[-1].split()
    assert [len(cell) for cell in last[9:11]] == [len("0:0:."), len("0|0:0:0")]
    header = VCF(tmp_path / "local-ancestry.vcf.gz").raw_header
    assert "##ANCESTRY=<_x3D_A_x2B__x3C_b_x3E_=0,_x32__x20__xE9_=1>" in header
    assert table(tmp_path / "sources.tsv")[0]["source"] == "'=A+<b>"
    assert "A+<b>" not in (tmp_path / "ancestry.html").read_text()
    tracts = table(tmp_path / "tracts.tsv")
    assert {t["haplotype"] for t in tracts if (t["sample"], t["chromosome"]) == ("t0", "2")} == {
        "1"
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: [*rows, "nobody\tA"], "a donor is not a sample"),
        (lambda rows: [*rows, "t0\tC"], "the source 'C' has only one donor"),
        (lambda rows: rows[:20], "names 1 source"),
        (lambda rows: [*rows, *(f"t{n}\tA" for n in range(30))], "there are no targets"),
    ],
)
def test_a_bad_panel_is_refused_before_any_work(cli, files, tmp_path, change, cause):
    panel = tmp_path / "panel.tsv"
    panel.write_text("\n".join(change((files / "panel.tsv").read_text().splitlines())))
    assert cause in cli(
        "ancestry", files / "all.vcf", "--donors", panel, "-o", tmp_path / "out", status=2
    )
    assert not (tmp_path / "out").exists()


def test_african_americans(shared, tmp_path):
    folder = shared / "data/genotypes/hapmap3"
    labels = dict(line.split() for line in (folder / "labels.tsv").read_text().splitlines())
    vcf = folder / "chr2.phased.bcf"
    used = [name for name in VCF(vcf).samples if labels[name] in ("ASW", "CEU", "YRI", "CHB")]
    (tmp_path / "ids").write_text("\n".join(used))
    donors = {name: labels[name] for name in used if labels[name] != "ASW"}
    found = finedeme.ancestry(
        vcf, donors=donors, ids=tmp_path / "ids", maps=folder / "chr2.map.gz", quiet=True
    )
    assert 0.18 < found.group_proportions.value[0, found.sources.index("CEU")] < 0.22
    assert 5 < found.dates[0].generations < 10
