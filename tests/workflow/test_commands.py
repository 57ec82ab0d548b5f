import inspect
import json
import logging
import shutil
from pathlib import Path

import click
import dendropy
import numpy as np
import pytest

import finedeme
from finedeme.cli import main
from finedeme.clustering.result import renumber
from finedeme.errors import InputError
from finedeme.io.text.xml import read_xml

TRUTH = [0] * 4 + [1] * 4 + [2] * 4


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_the_result_folder(finished, simulation):
    summary = json.loads((finished / "summary.json").read_text())
    head = [summary[key] for key in ("format_version", "n", "k", "converged", "seed")]
    assert head == [3, 18, 3, True, 1]
    assert min(summary[key] for key in ("c", "ne", "mu")) > 0
    header, *rows = table(finished / "assignments.tsv")
    assert header[:3] == ["sample", "population", "certainty"]
    assert tuple(row[0] for row in rows) == simulation.names
    demes = {(simulation.labels[name], population) for name, population, *_ in rows}
    assert sorted(population for _, population in demes) == ["P1", "P2", "P3"]
    with np.load(finished / "draws.npz", allow_pickle=False) as draws:
        assert draws["labels"].shape == (4, 500, 18)
        assert {draws[key].shape for key in ("log_posterior", "f", "delta")} == {(4, 500)}
        in_xml = read_xml(finished / "mcmc.xml", draws["names"].tolist())
        assert np.array_equal(in_xml.labels, draws["labels"].reshape(-1, 18))
    tree = dendropy.Tree.get(path=finished / "tree.nwk", schema="newick")
    assert sorted(taxon.label for taxon in tree.taxon_namespace) == ["P1", "P2", "P3"]
    assert "18 samples" in (finished / "report.html").read_text()


def test_the_summary_scores_the_files_as_written(cli, finished):
    printed = cli("score", finished / "coancestry.chunkcounts.out", finished / "assignments.tsv")
    assert float(printed) == pytest.approx(finedeme.load(finished).profile_score, abs=1e-4)


def test_score_matches_the_reference(cli, reference, matrix, counts, tmp_path):
    posterior = reference("posterior")
    (tmp_path / "a").write_text("".join(f"s{i},{a}\n" for i, a in enumerate(TRUTH)))
    sums = posterior.block_sums(counts / 2, np.array(TRUTH))
    printed = cli(
        "score", matrix, tmp_path / "a", "--c", 2, "--f", 0.01, "--delta", 0.3, "--alpha", 3
    )
    assert float(printed) == pytest.approx(posterior.log_posterior(*sums, 0.01, 0.3, 3), abs=1e-3)


def test_paint_then_cluster_is_run_whatever_the_threads(cli, vcf, tmp_path, same_result):
    cli("paint", vcf, "-o", tmp_path, "--threads", 1)
    assert "k" not in json.loads((tmp_path / "summary.json").read_text())
    counts = tmp_path / "coancestry.chunkcounts.out"
    cli("cluster", counts, "-o", tmp_path, "--seed", 1, "--threads", 3)
    same_result(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["ne"] > 0


def test_shards_merge_into_the_same_matrix(cli, vcf, tmp_path, finished):
    cli("paint", vcf, "-o", tmp_path, "--shard", "2/2")
    assert "1/2" in cli("merge", tmp_path, "-o", tmp_path, status=2)
    cli("paint", vcf, "-o", tmp_path, "--shard", "1/2")
    assert "--overwrite" in cli("paint", vcf, "-o", tmp_path, "--shard", "1/2", "--ne", 9, status=2)
    assert not list(tmp_path.glob(".finedeme/common*"))
    cli("merge", tmp_path, "-o", tmp_path)
    assert finedeme.load_matrix(tmp_path).origin.inputs == (str(vcf),)
    for name in ("coancestry.chunkcounts.out", "coancestry.chunklengths.out"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()
    shard = next(tmp_path.glob("shard-*"))
    shard.write_bytes(shard.read_bytes()[:-100])
    assert "cut off" in cli("merge", tmp_path, "-o", tmp_path / "again", status=2)


def test_python_takes_arrays(counts, simulation, finished):
    result = finedeme.cluster(counts, c=1, seed=1, names=list("abcdefghijkl"), labels=TRUTH)
    assert renumber(result.labels).tolist() == TRUTH
    last = f"P{result.labels[-1] + 1}"
    assert (result.assignments["l"], result.groups["l"], result.folder) == (last, "2", None)
    assert finedeme.score(counts, TRUTH, c=1) == pytest.approx(result.profile_score)

    painted = finedeme.paint(simulation.chromosomes)
    assert np.allclose(painted.counts, finedeme.load_matrix(finished).counts, rtol=1e-3)
    first = simulation.chromosomes[0]
    one = finedeme.paint(first.alleles, positions=first.positions, names=first.names)
    assert one.names == simulation.names

    with pytest.raises(InputError, match="--c"):
        finedeme.cluster(counts)
    with pytest.raises(InputError, match="2 names were given for 12"):
        finedeme.cluster(counts, c=1, names=["a", "b"])
    with pytest.raises(TypeError, match="chain"):
        finedeme.cluster(counts, c=1, chain=2)


def test_known_groups_three_ways(cli, matrix, tmp_path):
    (tmp_path / "force").write_text("Odd(s0,s4)\n*Far(s10,s11)\n")
    (tmp_path / "groups").write_text("".join(f"s{i} g{i % 2}\n" for i in range(12)))
    cli("cluster", matrix, "-o", tmp_path / "a", "--force", tmp_path / "force")
    forced = finedeme.load(tmp_path / "a")
    assert forced.labels[0] == forced.labels[4]
    assert np.flatnonzero(forced.labels == forced.labels[10]).tolist() == [10, 11]
    assert forced.assignments["s10"] not in forced.newick()
    for option in ("--start", "--labels"):
        cli("cluster", matrix, "-o", tmp_path / option, option, tmp_path / "groups")
        assert renumber(finedeme.load(tmp_path / option).labels).tolist() == TRUTH
    text = " ".join(cli("cluster", "--help").split())
    assert all(words in text for words in ("starting point", "fixed groups", "only as colours"))


def test_the_model_options_arrive(cli, matrix, tmp_path):
    words = "--fixed-k 2 --c 2 --alpha 3 --f 0.01 --delta-prior 3 0.5 --chains 2 --draws 50"
    cli("cluster", matrix, "-o", tmp_path, "--uniform-prior", *words.split())
    result = finedeme.load(tmp_path)
    model = result.clustering.model
    assert (model.c, model.alpha, model.delta_prior, model.uniform_prior) == (2, 3, (3, 0.5), True)
    assert result.draws.labels.shape == (2, 50, 12)
    assert (result.draws.k == 2).all()
    assert np.allclose(result.draws.f, 0.01)


def test_running_out_of_time_is_marked_and_can_be_resumed(cli, matrix, tmp_path):
    assert "--max-time" in cli("cluster", matrix, "-o", tmp_path, "--max-time", 0, status=3)
    assert not finedeme.load(tmp_path).converged
    cli("cluster", matrix, "-o", tmp_path)
    assert finedeme.load(tmp_path).converged


def test_report_again_with_labels_a_cut_and_an_order(cli, finished, simulation, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    rows = "".join(f"{name} {deme}  \n" for name, deme in simulation.labels.items())
    (tmp_path / "labels").write_text(rows + "absent deme9\n")
    cli("report", folder, "--labels", tmp_path / "labels", "--k", 2, "--order", "deme2, deme1")
    assert len({row[1] for row in table(folder / "assignments.k2.tsv")[1:]}) == 2
    assert "6deme2" in table(folder / "tables" / "populations.tsv")[1]


def test_report_of_an_old_run(cli, shared, tmp_path):
    root = shared / "data" / "matrices" / "olm"
    files = [Path(f"{root}.{kind}") for kind in ("chunkcounts.out", "mcmc.xml", "tree.xml")]
    cli("report", *files, "-o", tmp_path)
    result = finedeme.load(tmp_path)
    published = read_xml(files[2], result.names)
    assert np.array_equal(result.labels, published.labels[0])
    taxa = dendropy.TaxonNamespace()
    ours, theirs = (
        dendropy.Tree.get(data=text, schema="newick", taxon_namespace=taxa, rooting="force-rooted")
        for text in (result.newick(individuals=True), published.newick)
    )

    def merges(tree):
        nodes = [n for n in tree.internal_nodes() if n.distance_from_tip() > 0.5]
        return {frozenset(leaf.taxon.label for leaf in node.leaf_iter()) for node in nodes}

    assert merges(ours) == merges(theirs)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("name", ["run", "paint", "cluster", "score", "report"])
def test_every_flag_is_a_typed_and_documented_keyword(name):
    function = getattr(finedeme, name)
    parameters = inspect.signature(function).parameters.values()
    keywords = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    flags = {p.name for p in main.commands[name].params if isinstance(p, click.Option)}
    assert flags - {"out", "shard"} == keywords - {"names", "positions"}
    assert all(p.annotation is not p.empty and p.kind is not p.VAR_KEYWORD for p in parameters)
    assert all(f"\n    {keyword}: " in function.__doc__ for keyword in keywords)


def test_a_call_leaves_logging_as_it_was(counts):
    logger = logging.getLogger("finedeme")
    finedeme.cluster(counts, c=1, draws=10)
    assert (logger.level, logger.propagate, logger.handlers) == (logging.NOTSET, True, [])


@pytest.mark.parametrize(
    ("words", "agreement", "said"),
    [("", "independent", "independent chains agreed"), ("--chains 1", "one-chain", "only one")],
)
def test_the_screen_says_what_agreed(cli, matrix, tmp_path, words, agreement, said):
    assert said in cli("cluster", matrix, "-o", tmp_path, *words.split())
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["diagnostics"]["agreement"] == agreement


def test_the_exported_matrix_has_the_c_that_was_used(cli, matrix, finished, tmp_path):
    counts = "coancestry.chunkcounts.out"
    cli("cluster", matrix, "-o", tmp_path / "a", "--c", 3)
    assert finedeme.read_matrix(tmp_path / "a" / counts).c == 3
    folder = shutil.copytree(finished, tmp_path / "b")
    cli("cluster", folder, "-o", folder, "--c", 3, "--overwrite")
    assert finedeme.read_matrix(folder / counts).c == 3
    printed = cli("score", folder, folder / "assignments.tsv")
    assert float(printed) == pytest.approx(finedeme.load(folder).profile_score, abs=1e-3)
    cli("cluster", folder, "-o", folder, "--overwrite")
    assert (folder / counts).read_bytes() == (finished / counts).read_bytes()
