import subprocess

import numpy as np
import pytest

from finedeme.clustering.result import renumber
from finedeme.io.text.grid import read_grid
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.samples import read_ids
from finedeme.io.text.xml import read_xml

NAMES = [f"s{i}" for i in range(12)]
TRUTH = np.arange(12) // 4


@pytest.fixture(scope="module")
def mcmc(cli, matrix, tmp_path_factory):
    path = tmp_path_factory.mktemp("fs") / "mcmc.xml"
    cli(
        "fs",
        *["-x", "1000", "-y", "10000", "-z", "200", "-s", "1", "-c", "2", "-a", "3", "-X", "-Y"],
        matrix,
        path,
    )
    return path


def test_sampling_then_a_tree_then_extracts(cli, matrix, counts, mcmc, tmp_path):
    run = read_xml(mcmc, NAMES)
    assert (run.labels.shape, run.c, run.alpha) == ((50, 12), 2, 3)
    for flags in ("-T 1 -k 2", "-x 100 -t 1000"):
        cli("fs", "-m", "T", *flags.split(), matrix, mcmc, tmp_path / "tree")
        (labels,) = read_xml(tmp_path / "tree", NAMES).labels
        assert np.array_equal(renumber(labels), TRUTH)
    for what in ("X", "X2", "mean", "maxstate", "popidfile"):
        cli("fs", "-e", what, matrix, tmp_path / "tree", tmp_path / what)
    a, b = labels[[0, 4]]
    assert read_grid(tmp_path / "X").values[a, b] == counts[:4, 4:8].sum() / 2
    per_donor = counts[:4, :4].sum() / counts[:4].sum() / 3
    assert read_grid(tmp_path / "X2").values[a, a] == pytest.approx(per_donor)
    assert np.array_equal(read_grid(tmp_path / "mean").values, TRUTH[:, None] == TRUTH)
    assert np.array_equal(read_xml(tmp_path / "maxstate", NAMES).labels, [labels])
    assert [e.population for e in read_ids(tmp_path / "popidfile")] == [f"Pop{a}" for a in labels]


def test_a_fixed_k_a_force_file_and_fixed_priors(cli, matrix, mcmc, tmp_path):
    (tmp_path / "force").write_text("A(s0,s1)\n")
    flags = ["-K", "-I", 4, "-F", tmp_path / "force", "-b", "-0.1,-0.5,1,1", "-m", "MCMC"]
    cli("fs", *flags, matrix, tmp_path / "a")
    run = read_xml(tmp_path / "a", NAMES)
    assert (run.labels.max(axis=1) == 3).all()
    assert (run.labels[:, 0] == run.labels[:, 1]).all()
    assert (set(run.f), set(run.delta), bool(run.newick)) == ({0.1}, {0.5}, True)
    cli("fs", "-K", matrix, mcmc, tmp_path / "b")
    assert (read_xml(tmp_path / "b", NAMES).labels.max(axis=1) == 2).all()


@pytest.mark.parametrize(
    "words",
    [
        *("fs -l x a b", "fs -B 2 a b", "fs -m admixture a b", "fs -e beta a b c", "fs -T 7 a b"),
        *("cp -ip -g a", "combine -C a"),
    ],
)
def test_an_unsupported_flag_is_an_error(cli, words):
    message = cli(*words.split(), status=2)
    assert "not supported" in message
    assert words.split()[1] in message


def test_an_input_is_not_overwritten(cli, matrix):
    assert "is an input" in cli("fs", matrix, matrix, status=2)


def test_published_extracts(cli, shared, tmp_path):
    root = shared / "data" / "matrices" / "eastasia"
    cli(
        "fs", "-e", "meancoincidence", f"{root}.chunkcounts.out", f"{root}.mcmc.xml", tmp_path / "c"
    )
    published = read_grid(f"{root}.meancoincidence.csv").values
    assert np.allclose(read_grid(tmp_path / "c").values, published, atol=1e-6)


@pytest.mark.parametrize("program", ["finestructure", "fs fs"])
def test_the_peer_reads_our_files(cli, peers, finished, tmp_path, program):
    name, *mode = program.split()
    counts = finished / "coancestry.chunkcounts.out"
    for flags, state in (
        ("-e meancoincidence", "mcmc"),
        ("-e X2", "tree"),
        ("-e X", "mcmc"),
        ("-m T -x 9", "mcmc"),
    ):
        files = [counts, finished / f"{state}.xml"]
        theirs, ours = tmp_path / "theirs", tmp_path / "ours"
        subprocess.run([peers / name, *mode, *flags.split(), *files, theirs], check=True)
        cli("fs", *flags.split(), *files, ours)
        if flags.startswith("-e"):
            values = [np.genfromtxt(path, delimiter=",")[1:, 1:] for path in (ours, theirs)]
            assert np.allclose(*values, rtol=1e-4)
        else:
            assert read_xml(theirs, read_matrix(counts).names).labels.max() == 2


@pytest.mark.parametrize("model", ["linked", "unlinked"])
def test_cp_and_combine_give_chromopainters_matrix(cli, shared, tmp_path, model):
    golden = shared / "data" / "golden" / "simulated"
    parts = [(1, 1, 1), (1, 2, 24), (2, 0, 0)]
    for chromosome, first, last in parts:
        stem = golden / f"chr{chromosome}"
        kind = ["-u"] if model == "unlinked" else ["-r", f"{stem}.recombfile", "-n", 3000]
        flags = ["-t", golden / "samples.ids", "-a", first, last, "-M", 0.001, "-k", 20]
        cli("cp", "-g", f"{stem}.phase", *kind, *flags, "-o", tmp_path / f"{chromosome}.{first}")
    for _ in range(2):  # its own output is not added in
        cli("combine", "-d", tmp_path, "-o", tmp_path / "all")
    ours = read_matrix(tmp_path / "all.chunkcounts.out")
    theirs = read_matrix(golden / f"{model}.chunkcounts.out")
    assert np.allclose(ours.counts, theirs.counts, rtol=1e-4)
    assert ours.c == pytest.approx(theirs.c, rel=0.05)

    roots = [tmp_path / "1.2.chunkcounts.out", tmp_path / "2.0"]
    assert "'ind0' is a recipient in 1" in cli("combine", *roots, "-o", tmp_path / "x", status=2)
    roots[0].write_bytes(roots[0].read_bytes()[:-30])
    assert "cut off" in cli("combine", "-d", tmp_path, "-o", tmp_path / "x", status=2)


@pytest.mark.parametrize("who", ["-a 3 5", "-f panel 2 4"])
def test_cp_has_chromopainters_defaults(cli, shared, peers, tmp_path, monkeypatch, who):
    golden = shared / "data" / "golden" / "simulated"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "panel").write_text("deme0 D\ndeme1 D\ndeme2 R\n")
    files = [
        "-g",
        golden / "chr1.phase",
        "-r",
        golden / "chr1.recombfile",
        "-t",
        golden / "samples.ids",
    ]
    subprocess.run([peers / "fs", "cp", *files, *who.split(), "-o", "theirs"], check=True)
    cli("cp", *files, *who.split(), "-o", "ours")
    for kind in ("chunkcounts", "chunklengths"):
        ours, theirs = (read_grid(f"{root}.{kind}.out") for root in ("ours", "theirs"))
        assert ours[:3] == theirs[:3]
        assert np.allclose(ours.values, theirs.values, rtol=1e-4)


def test_cp_fits_when_asked(cli, vcf, tmp_path):
    (tmp_path / "map").write_text(
        "chr pos rate cM\n" + "".join(f"{c} 1 1 0\n{c} 60000001 1 60\n" for c in (1, 2, 3))
    )
    flags = [
        "-g",
        vcf,
        "-r",
        tmp_path / "map",
        "-a",
        1,
        2,
        "-n",
        9,
        "-M",
        0.1,
        "-o",
        tmp_path / "x",
    ]
    cli("cp", *flags, "-i", 10, "-in")
    ne, mu = map(float, (tmp_path / "x.EMprobs.out").read_text().split()[-2:])
    assert ne > 100
    assert mu == 0.1
