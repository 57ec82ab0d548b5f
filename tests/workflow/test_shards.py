"""A painting in shards has the bytes of a whole one, and its shared work is done once."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import finedeme
from finedeme import limits
from finedeme.errors import InputError
from finedeme.io import excerpt
from finedeme.painting.linked import imputing, plan, schedule
from finedeme.quality import check
from finedeme.simulation import simulate, write_vcf
from finedeme.workflow import sharding

QUIET = {"quiet": True, "threads": 1}
FIXED = {"ne": 1000, "mu": 1e-3, **QUIET}
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """With gaps, a sample that is set aside, and a duplicate that is held out."""
    rng, chromosomes = np.random.default_rng(0), []
    for data in simulate(2, 20, 3, 800, megabases=5).chromosomes:
        alleles = data.alleles.copy()
        alleles[10:12] = alleles[14:16]
        rates = np.select([np.arange(40) == 2, np.arange(40) % 2 == 1], [0.9, 0.1])
        alleles[np.repeat(rng.random((40, alleles.shape[1])) < rates[:, None], 2, axis=0)] = -1
        chromosomes.append(replace(data, alleles=alleles))
    path = tmp_path_factory.mktemp("study") / "study.vcf"
    write_vcf(path, chromosomes)
    return path


def sharded(inputs, folder, count, **options):
    numbers = range(count, 0, -1)
    return [finedeme.paint_shard(inputs, folder, (n, count), **options) for n in numbers][::-1]


def assert_same(merged, whole):
    assert (merged.names, merged.c, merged.details) == (whole.names, whole.c, whole.details)
    assert (merged.origin, merged.blocks.names) == (whole.origin, whole.blocks.names)
    ours, theirs = merged.dense(), whole.dense()
    for part in ("counts", "lengths", "missingness", "blocks.values", "blocks.columns"):
        assert np.array_equal(*map(attrgetter(part), (ours, theirs)))


@pytest.mark.parametrize("count", [1, 2, 7, 13])
@pytest.mark.parametrize("kind", ["exact", "by rows", "sparse", "sparse matrix", "donors"])
def test_shards_merge_to_the_same_bytes(study, tmp_path, monkeypatch, kind, count):
    options = FIXED | {"sparse": "sparse" in kind, "min_allele_count": 2}
    if kind == "by rows":
        monkeypatch.setattr(schedule, "MOST_TABLE_BYTES", 0)
    if kind == "sparse matrix":
        monkeypatch.setattr(limits, "MAX_DENSE", 30)
    if kind == "donors":
        options["donors"] = {f"ind{n}": f"group{n // 20}" for n in range(10, 30)}
    whole = finedeme.paint(study, **options)
    assert whole.set_aside and whole.quality.held_out and whole.sparse == (kind == "sparse matrix")
    files = sharded(study, tmp_path / "shards", count, **options)
    assert not list(tmp_path.glob("shards/.finedeme/common*"))
    copies = [shutil.copy(file, tmp_path) for file in files]  # without the hidden folder
    assert_same(finedeme.merge(copies[::-1], **QUIET), whole)


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or function(*a, **k))
    return calls


def test_shards_that_start_together_check_and_fit_once(study, tmp_path, monkeypatch):
    whole = finedeme.paint(study, **QUIET)
    monkeypatch.setattr(sharding, "_CLOCK_TICK", 0)
    steps = (plan, "fit_parameters"), (check, "check"), (sharding, "digest")
    calls = [counted(monkeypatch, *step) for step in steps]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda n: finedeme.paint_shard(study, tmp_path, (n, 4), **QUIET), range(1, 5))
        )
    assert list(map(len, calls)) == [1, 1, 1]
    assert_same(finedeme.merge(tmp_path, **QUIET), whole)


@pytest.mark.parametrize("kind", ["files", "chunks", "arrays"])
def test_a_shard_opens_only_the_inputs_that_it_paints(tmp_path, monkeypatch, kind):
    inputs = simulate(2, 10, 3, 600, megabases=5).chromosomes
    if kind == "arrays":
        inputs = [replace(data, chromosome="same") for data in inputs]
    else:
        halves = [slice(300, None), slice(300)] if kind == "chunks" else [slice(None)]
        parts = [
            replace(data, alleles=data.alleles[:, half], positions=data.positions[half])
            for data in inputs[::-1]
            for half in halves
        ]
        inputs = [tmp_path / f"{number}.vcf" for number in range(len(parts))]
        for path, data in zip(inputs, parts, strict=True):
            write_vcf(path, [data])
    reads = counted(monkeypatch, excerpt, "collect")
    sharded(inputs, tmp_path / "out", 3, **FIXED)
    assert [len(sources) for sources, *_ in reads] == [len(inputs) // 3] * 2
    assert_same(finedeme.merge(tmp_path / "out", **QUIET), finedeme.paint(inputs, **FIXED))


def test_a_merged_painting_serves_a_run_on_moved_genotypes(study, tmp_path, monkeypatch):
    scratch = Path(shutil.copy(study, tmp_path / "scratch.vcf"))
    sharded(scratch, tmp_path / "out", 2, **FIXED)
    scratch.unlink()
    finedeme.merge(tmp_path / "out", tmp_path / "out", **QUIET)
    monkeypatch.setattr(plan, "fit_parameters", None)
    assert finedeme.run(study, tmp_path / "out", **FIXED).diversity is not None


def test_a_stopped_shard_keeps_the_stretches_that_it_finished(study, tmp_path, monkeypatch):
    paint, firsts = schedule.paint_pieces, []

    def stopping(*arguments):
        firsts.append(arguments[-1])
        if len(firsts) == 2:
            raise KeyboardInterrupt
        return paint(*arguments)

    monkeypatch.setattr(schedule, "paint_pieces", stopping)
    with pytest.raises(KeyboardInterrupt):
        sharded(study, tmp_path, 1, **FIXED)
    sharded(study, tmp_path, 1, **FIXED)
    assert firsts == [0, 1, 1, 2]
    assert_same(finedeme.merge(tmp_path, **QUIET), finedeme.paint(study, **FIXED))


def test_each_gap_is_imputed_once(study, tmp_path, monkeypatch):
    calls = counted(monkeypatch, imputing, "_fill_some")
    finedeme.paint(study, **FIXED)
    once = len(calls)
    sharded(study, tmp_path, 5, **FIXED)
    assert len(calls) == 2 * once > 0


def test_faulty_shards_are_named(study, tmp_path):
    one, two, three = sharded(study, tmp_path, 3, **FIXED)
    cut = tmp_path / "cut.npz"
    cut.write_bytes(three.read_bytes()[:-200])

    def other(name, count=3, **options):
        return finedeme.paint_shard(study, tmp_path / name, (count, count), **FIXED | options)

    cases = {
        "missing shards: 1/3, 3/3": [two],
        "shard 2/3 is repeated": [one, two, two, three],
        r"cut\.npz.*cut off": [one, two, cut],
        "made with other .*mu": [one, two, other("mu", mu=0.01)],
        "made with other .*data": [one, two, other("data", min_allele_count=3)],
        "other number of shards": [one, other("count", 2)],
    }
    for cause, paths in cases.items():
        with pytest.raises(InputError, match=cause):
            finedeme.merge(paths, **QUIET)


@pytest.mark.parametrize(("version", "options"), [(1, {"region_chunks": 5}), (2, {}), (3, {})])
def test_shards_of_every_version_merge(tmp_path, version, options):
    data = simulate(2, 10, 2, 300, megabases=3).chromosomes
    stored = sorted(STORED.glob(f"v{version}-shards/*"))
    merged, fresh = finedeme.merge(stored, **QUIET), finedeme.paint(data, **FIXED, **options)
    np.testing.assert_allclose(merged.counts, fresh.counts, rtol=1e-4)
    np.testing.assert_allclose(merged.lengths, fresh.lengths, rtol=1e-4)
    assert merged.c == pytest.approx(fresh.c, rel=1e-3)
    assert (merged.names, len(merged.missingness)) == (fresh.names, 20)
    assert (merged.blocks and merged.blocks.names) == (fresh.blocks.names if version > 1 else None)
    if version < 3:
        newer = finedeme.paint_shard(data, tmp_path, (2, 2), **FIXED, **options)
        with pytest.raises(InputError, match="made with other version of finedeme"):
            finedeme.merge([stored[0], newer], **QUIET)
