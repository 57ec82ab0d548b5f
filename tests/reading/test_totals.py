"""Rows that a spreadsheet adds to a table of genotypes are neither samples nor loci."""

import numpy as np
import pytest
from reading.helpers import spelled, study_of

from finedeme.errors import InputError
from finedeme.io.text.samples import read_force

NAMES = [f"fish{n}" for n in range(11)] + ["Sum"]
LOCI = [f"snp{n}" for n in range(20)]


def tables():
    rng = np.random.default_rng(0)

    def by_sample(header, values, copies=1):
        rows = [[name, *row] for name, row in zip(np.repeat(NAMES, copies), values, strict=True)]
        return [header, *rows], ["Total", *values.sum(axis=0)]

    loci = [[n, 12, *rng.choice(["AC/AT", "AC/AC", "GT/AC", "-"], 12)] for n in range(1, 30)]
    stacks = [["# Catalog Locus ID", "Cnt", *NAMES], *loci]
    return {
        "one.str": by_sample(LOCI, rng.integers(101, 104, (12, 40))),
        "two.str": by_sample(LOCI, rng.integers(101, 104, (24, 20)), 2),
        "counts.tsv": by_sample(["sample", *LOCI], rng.integers(0, 3, (12, 20))),
        "haplotypes.tsv": (stacks, ["Total", 348, *[""] * 12]),
        "units.haplotypes.tsv": (stacks, ["", "-", *[""] * 12]),
    }


@pytest.mark.parametrize(("name", "table"), tables().items())
def test_a_row_of_totals_changes_nothing(tmp_path, name, table):
    found = []
    for rows in table[0], [*table[0], table[1]]:
        (tmp_path / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        found.append(study_of(tmp_path / name))
    assert list(found[0].names) == list(found[1].names) == NAMES
    assert spelled(found[0]) == spelled(found[1])


@pytest.mark.parametrize("line", ["Family fish1 fish2", "Family\uff08fish1,fish2\uff09"])
def test_a_mistyped_first_group_is_not_taken_for_a_title(tmp_path, line):
    (tmp_path / "force").write_text(f"{line}\nPair(fish4,fish5)\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 1: expected Name"):
        read_force(tmp_path / "force", NAMES)
