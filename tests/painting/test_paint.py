"""Linked painting from end to end: published answers, fitting, c, gaps, panels and pieces."""

from dataclasses import replace

import numpy as np
import pytest
from painting import textbook
from stages import paint, paint_recipients

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.text.grid import read_grid
from finedeme.io.text.matrix import read_matrix
from finedeme.options.painting import PaintOptions
from finedeme.painting.linked import pieces
from finedeme.simulation import simulate, write_vcf

FIXED = {"ne": 1000, "mu": 1e-3}


def run(inputs, runtime=None, **options):
    return paint(inputs, PaintOptions(**options), runtime or Runtime(1))


def same_bytes(first, second):
    return (
        (first.names, first.c, first.details) == (second.names, second.c, second.details)
        and np.array_equal(first.counts, second.counts)
        and np.array_equal(first.lengths, second.lengths)
        and np.array_equal(first.blocks.values, second.blocks.values)
        and np.array_equal(first.blocks.columns, second.blocks.columns)
    )


def with_gaps(chromosomes, samples, rate):
    rng = np.random.default_rng(0)
    gappy = []
    for data in chromosomes:
        alleles = data.alleles.copy()
        lost = (rng.random((len(samples), alleles.shape[1])) < rate) & samples[:, None]
        alleles[np.repeat(lost, 2, axis=0)] = -1
        gappy.append(replace(data, alleles=alleles))
    return gappy


@pytest.fixture(scope="module")
def demes():
    return simulate(2, 20, 3, 800, megabases=5)


def assert_golden(result, folder):
    counts = read_matrix(folder / "linked.chunkcounts.out")
    np.testing.assert_allclose(result.counts, counts.counts, rtol=2e-5)
    *_, lengths = read_grid(folder / "linked.chunklengths.out")
    np.testing.assert_allclose(result.lengths, lengths, rtol=2e-5)
    assert result.names == counts.names
    assert result.c == pytest.approx(counts.c, rel=1e-3)


@pytest.mark.parametrize("suffix", ["phase", "vcf.gz"])
def test_chromopainter_on_a_simulation(shared, suffix):
    folder = shared / "data/golden/simulated"
    inputs = sorted(folder.glob(f"*.{suffix}"))
    result = run(inputs, ids=folder / "samples.ids", ne=3000, mu=1e-3, region_chunks=20)
    assert_golden(result, folder)


def test_chromopainter_on_hgdp(shared):
    folder = shared / "data/genotypes/hgdp71"
    inputs, maps = sorted(folder.glob("*.vcf.gz")), (folder / "plink.map",)
    result = run(inputs, maps=maps, ne=650, mu=1e-3, region_chunks=100)
    assert_golden(result, shared / "data/golden/hgdp71")
    fitted = run(inputs, maps=maps)
    assert fitted.details["ne"] == pytest.approx(650, rel=0.15)
    assert 5e-4 < fitted.details["mu"] < 2e-3
    assert fitted.c == pytest.approx(result.c, rel=0.05)


def test_real_files_agree_across_formats(shared):
    folder = shared / "data/genotypes"
    maps = (folder / "eur379/hapmap-chr21.map.gz",)
    vcf, haps = (run([folder / f"eur379/phased.{s}.gz"], maps=maps) for s in ("vcf", "haps"))
    assert 0.3 < vcf.c == pytest.approx(haps.c, rel=0.05)  # the same genotypes, phased twice
    maps = (folder / "eur300/chr20.gmap.gz",)
    assert same_bytes(
        *(run([folder / f"eur300/sequence.{s}"], maps=maps) for s in ("vcf.gz", "bcf"))
    )
    assert run([folder / "eur300/partly-phased.vcf.gz"]).details["model"] == "unlinked"
    with pytest.raises(InputError, match="too few data for an honest c"):
        run([folder / "1000g-55snps.vcf"])


def test_a_map_for_another_build_is_told_by_its_markers(shared, tmp_path):
    folder = shared / "data/genotypes/hgdp71"
    rows = map(str.split, (folder / "plink.map").read_text().splitlines())
    moved = "".join(f"{c} {name} {cm} {int(bp) + 140_000}\n" for c, name, cm, bp in rows)
    (tmp_path / "moved.map").write_text(moved)
    with pytest.raises(InputError, match=r"rs\d+.*another build"):
        run([folder / "chr22.vcf.gz"], maps=(tmp_path / "moved.map",))


def test_the_fit_is_the_likelihoods_peak():
    (data,) = simulate(1, 8, 1, 500, megabases=3).chromosomes
    noisy = data.alleles ^ (np.random.default_rng(0).random(data.alleles.shape) < 0.005)
    varying = noisy.min(axis=0) < noisy.max(axis=0)
    alleles, morgans = noisy[:, varying].T, np.diff(data.positions[varying]) * 1e-8
    details = run([replace(data, alleles=noisy)]).details

    def likelihood(ne, mu):
        others = (np.delete(alleles, [h // 2 * 2, h // 2 * 2 + 1], axis=1) for h in range(16))
        pairs = zip(alleles.T, others, strict=True)
        return sum(textbook.posterior(*pair, morgans, ne, mu)[2] for pair in pairs)

    ne, mu = details["ne"], details["mu"]
    nearby = [(ne * 1.1, mu), (ne / 1.1, mu), (ne, mu * 1.1), (ne, mu / 1.1)]
    assert likelihood(ne, mu) > max(likelihood(*point) for point in nearby)


def test_the_fit_ignores_invariant_sites_outliers_and_the_maps_scale(demes):
    data = demes.chromosomes[0]
    usual = run([data]).details
    order = np.argsort(np.concatenate([data.positions, data.positions + 1]), kind="stable")
    padded = Haplotypes(
        np.hstack([data.alleles, 0 * data.alleles])[:, order],
        np.concatenate([data.positions, data.positions + 1])[order],
    )
    assert run([padded]).details["ne"] == pytest.approx(usual["ne"], rel=0.02)
    scaled = run([replace(data, centimorgans=10 * data.centimorgans)]).details
    assert scaled["ne"] == pytest.approx(usual["ne"] / 10, rel=0.02)
    alleles = data.alleles.copy()
    alleles[:4] = np.random.default_rng(0).integers(2, size=(4, 800))
    assert run([replace(data, alleles=alleles)]).details["ne"] < 1.3 * usual["ne"]


def test_mu_has_a_floor():
    founders = np.random.default_rng(0).integers(2, size=(4, 900))
    sources = np.random.default_rng(1).integers(4, size=(40, 9)).repeat(100, axis=1)
    data = Haplotypes(np.take_along_axis(founders, sources, 0), np.arange(900) * 1000)
    assert run([data]).details["mu"] == 1e-5


def test_too_few_chunks_are_refused_before_the_long_work(demes, monkeypatch):
    monkeypatch.setattr(pieces, "_paint_piece", None)
    data = demes.chromosomes[0]
    with pytest.raises(InputError, match="too few data for an honest c"):
        run([Haplotypes(data.alleles[:, :20], data.positions[:20])])
    with pytest.raises(InputError, match="region-chunks 5000"):
        run([data], region_chunks=5000)


def test_too_little_memory_is_refused_before_the_long_work(demes, monkeypatch):
    monkeypatch.setattr(pieces, "_paint_piece", None)
    monkeypatch.setattr("finedeme.execution.resources.machine_memory", lambda: 1 << 20)
    with pytest.raises(InputError, match="GiB of memory"):
        run(demes.chromosomes)


def test_c_does_not_shrink_when_pairs_share_few_chunks():
    data = simulate(1, 300, 1, 600, megabases=2, drift=0).chromosomes
    result = run(data)
    assert result.counts.mean() < 0.3
    assert result.c > 2 * run(data, region_chunks=1).c


def test_a_poorly_typed_batch_is_painted_like_the_rest():
    data = simulate(1, 40, 4, 2000, megabases=10).chromosomes
    batch = np.arange(40) % 4 == 0
    complete, gappy = run(data), run(with_gaps(data, batch, 0.1))
    assert gappy.missingness == pytest.approx(0.1 * batch, abs=0.02)

    def shares(result):
        to_batch = result.counts[:, batch].sum(axis=1) / result.counts.sum(axis=1)
        return np.array([to_batch[batch].mean(), to_batch[~batch].mean()])

    assert shares(gappy) == pytest.approx(shares(complete), rel=0.02)


def test_a_nearly_empty_sample_is_set_aside(demes):
    result = run(with_gaps(demes.chromosomes, np.arange(40) == 3, 0.9), **FIXED)
    assert list(result.set_aside) == ["ind3"]
    rest = [
        Haplotypes(np.delete(c.alleles, [6, 7], 0), c.positions, result.names, c.centimorgans)
        for c in demes.chromosomes
    ]
    assert np.array_equal(result.counts, run(rest, **FIXED).counts)


def test_duplicates_are_named_and_can_be_dropped():
    data = simulate(1, 20, 6, 1000).chromosomes
    for chromosome in data:
        chromosome.alleles[2:4] = chromosome.alleles[:2]
    assert [pair[:3] for pair in run(data).related] == [("ind0", "ind1", "duplicate")]
    dropped = run(data, drop_related=True)
    assert list(dropped.set_aside) == ["ind1"]
    assert dropped.counts.shape == (19, 19)


def test_mixed_ploidy_gives_every_donor_one_haplotype(demes, tmp_path):
    data = demes.chromosomes[0]
    write_vcf(tmp_path / "x.vcf", data)
    lines = [line.split("\t") for line in (tmp_path / "x.vcf").read_text().splitlines()]
    for cells in lines[4:]:
        cells[9::2] = [call[0] for call in cells[9::2]]
    (tmp_path / "x.vcf").write_text("".join("\t".join(cells) + "\n" for cells in lines))
    present = np.flatnonzero(np.arange(80) % 4 != 1)
    columns = np.where(present % 2, -1, present // 2)
    counts, lengths, *_ = textbook.paint(
        data.alleles[present].T,
        np.diff(data.positions) * 1e-8,
        present // 2,
        1000,
        1e-3,
        columns=columns,
    )
    result = run([tmp_path / "x.vcf"], **FIXED)
    np.testing.assert_allclose(result.counts, counts, rtol=2e-5)
    np.testing.assert_allclose(result.lengths, lengths, rtol=2e-5)


def test_a_chromosome_that_some_samples_lack_is_left_out(demes):
    y = with_gaps(demes.chromosomes[2:], np.arange(40) % 2 == 0, 1.0)
    result = run([*demes.chromosomes[:2], *y], **FIXED)
    assert result.details["left_out"][0].startswith("chromosome 3,")
    assert np.array_equal(result.counts, run(demes.chromosomes[:2], **FIXED).counts)


def test_many_contigs_are_painted_as_if_one_by_one(demes):
    data = demes.chromosomes[0]
    cuts = [slice(start, start + 7) for start in range(0, 800, 7)]
    contigs = [Haplotypes(data.alleles[:12, cut], data.positions[cut]) for cut in cuts]
    morgans = np.diff(data.positions) * 1e-8
    morgans[6::7] = np.inf
    counts = textbook.paint(data.alleles[:12].T, morgans, np.arange(12) // 2, 1000, 1e-3)[0]
    np.testing.assert_allclose(run(contigs, **FIXED).counts, counts, rtol=2e-5)


def test_a_donor_panel(demes, tmp_path):
    data = demes.chromosomes[0]
    groups = {name: demes.labels[name] for name in demes.names[::2]}
    (tmp_path / "donors.csv").write_text(
        "sample,group\n" + "".join(f"{n},{g}\n" for n, g in groups.items())
    )
    owners = np.arange(80) // 2
    columns = np.where(owners % 2, -1, owners // 20)
    morgans = np.diff(data.centimorgans) / 100
    counts = textbook.paint(data.alleles.T, morgans, owners, 1000, 1e-3, columns=columns)[0]
    raw = paint_recipients([data], PaintOptions(donors=groups, **FIXED), Runtime(1))
    np.testing.assert_allclose(raw.totals.counts, counts, rtol=2e-5)
    result = run([data], donors=tmp_path / "donors.csv", **FIXED)
    assert (result.names, result.donors) == (demes.names, ("deme0", "deme1"))
    for recipient, barred in {3: [6, 26], 4: [28], 22: [4]}.items():
        fewer = np.where(np.isin(owners, barred), -1, columns)
        counts = textbook.paint(data.alleles.T, morgans, owners, 1000, 1e-3, columns=fewer)[0]
        np.testing.assert_allclose(result.counts[recipient], counts[recipient], rtol=2e-5)
    assert same_bytes(result, run([data], donors=groups, **FIXED))

    (tmp_path / "ids").write_text("".join(f"{n} {groups.get(n, 'new')} 1\n" for n in demes.names))
    (tmp_path / "roles").write_text("deme0 D\ndeme1 D\nnew R\n")
    listed = run([data], ids=tmp_path / "ids", donors=tmp_path / "roles", **FIXED)
    assert listed.names == demes.names[1::2]
    assert np.array_equal(listed.counts, result.counts[1::2])

    (tmp_path / "donors.csv").write_text("Ind_3,b\nind0,a\nind1,a\nind2,b\n")
    with pytest.raises(InputError, match="Ind_3"):
        run([data], donors=tmp_path / "donors.csv")


def test_a_range_of_recipients(demes):
    options = PaintOptions(**FIXED)
    part = paint_recipients(demes.chromosomes, options, Runtime(1), range(5, 9))
    assert part.recipients == demes.names[5:9]
    whole = paint_recipients(demes.chromosomes, options, Runtime(1))
    assert np.array_equal(part.totals.counts, whole.totals.counts[5:9])
    with pytest.raises(InputError, match="there are 40"):
        paint_recipients(demes.chromosomes, options, Runtime(1), range(5, 41))


@pytest.fixture(scope="module")
def gappy(demes):
    data = with_gaps(demes.chromosomes, np.arange(40) < 30, 0.02)
    return data, run(data)


def test_threads_and_the_order_of_files_change_nothing(gappy):
    assert same_bytes(run(gappy[0][::-1], Runtime(3)), gappy[1])


@pytest.mark.parametrize("saves", [1, 3, 5, 9])
def test_an_interrupted_painting_resumes(gappy, tmp_path, monkeypatch, saves):
    class Dying(Runtime):
        def save(self, name, arrays):
            super().save(name, arrays)
            if arrays[0] == saves:
                raise KeyboardInterrupt

    monkeypatch.setattr(pieces, "SAVE_SECONDS", 0)
    monkeypatch.setattr(pieces, "SAVE_SHARE", np.inf)
    with pytest.raises(KeyboardInterrupt):
        run(gappy[0], Dying(2, work=tmp_path))
    painted, paint_piece = [], pieces._paint_piece
    monkeypatch.setattr(pieces, "_paint_piece", lambda p: painted.append(p) or paint_piece(p))
    assert same_bytes(run(gappy[0], Runtime(1, work=tmp_path)), gappy[1])
    assert len(painted) == 9 - saves
    assert len(list(tmp_path.iterdir())) == 1
