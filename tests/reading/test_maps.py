"""Genetic maps: every layout and unit gives the same distances, or a message."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reading.helpers import study_of
from strategies import damaged

from finedeme.errors import InputError
from finedeme.io.genotypes.distances import find_distances
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.text.maps import read_map

POINTS = [(1_000_000, 2.0, 0.5), (2_000_000, 0.5, 2.5), (4_000_000, 1.5, 3.5), (6_000_000, 0, 6.5)]
SITES = [1_500_000, 2_000_000, 3_000_000, 6_000_000]
EXPECTED = [0.01, 0.005, 0.035]
LAYOUTS = {
    "hapmap": ("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)", "chr21\t{bp}\t{rate}\t{cm}"),
    "eagle": ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "21 {bp} {rate} {cm}"),
    "impute": ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)", "{bp} {rate} {cm}"),
    "shapeit2": ("pposition rrate gposition", "{bp} {rate} {cm}"),
    "shapeit4": ("pos\tchr\tcM", "{bp}\t21\t{cm}"),
    "plink": ("", "21 rs{bp} {cm} {bp}"),
    "beagle": ("", "chr21 . {cm} {bp}"),
    "bim in Morgans": ("", "21\trs1\t{morgans}\t{bp}\tA\tG"),
    "recombfile": ("start.pos recom.rate.perbp", "{bp} {per_base}"),
    "an id after": ("", "chr21 {bp} {cm} m{bp}"),
    "eigenstrat": ("", "rs{bp} 21 {morgans} {bp} A G"),
    "two columns": ("bp cM", "{bp} {cm}"),
}
SPELLINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace("\t", ",").replace(" ", ","),
    "european": lambda text: text.replace("\t", ";").replace(" ", ";").replace(".", ","),
    "title": lambda text: "Genetic map, version 2\n\n" + text + "\n\n",
    "no header": lambda text: text.partition("\n")[2],
    "reversed": lambda text: "\n".join([text.split("\n")[0], *text.split("\n")[:0:-1]]),
}


def text_of(layout, points=POINTS):
    header, row = LAYOUTS[layout]
    values = (
        {"bp": bp, "rate": rate, "cm": cm, "morgans": cm / 100, "per_base": rate * 1e-8}
        for bp, rate, cm in points
    )
    return "\n".join([header, *(row.format(**fields) for fields in values)]) + "\n"


@pytest.fixture
def distances(tmp_path):
    def find(maps, sites=SITES, chromosomes=("21",), phase=None):
        paths = []
        for name, text in ({"map.txt": maps} if not isinstance(maps, dict) else maps).items():
            paths.append(tmp_path / name)
            paths[-1].write_bytes(text if isinstance(text, bytes) else text.encode())
        alleles = np.eye(8, len(sites), dtype=int)
        inputs = [
            Haplotypes(np.roll(alleles, shift, axis=0), np.array(sites), chromosome=name)
            for shift, name in enumerate(chromosomes)
        ]
        if phase:
            rows = "".join("".join(map(str, row)) + "\n" for row in alleles)
            inputs = [tmp_path / phase]
            inputs[0].write_text(f"8\n{len(sites)}\nP {' '.join(map(str, sites))}\n{rows}")
            paths = [path for path in paths if path.suffix != ".recombfile"]
        found = study_of(*inputs).genotypes
        tracks = [track for path in paths for track in read_map(path)]
        return np.concatenate(find_distances(found.chromosomes, tracks).morgans)

    return find


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_spelling(distances, layout, spelling):
    assert distances(SPELLINGS[spelling](text_of(layout))) == pytest.approx(EXPECTED)


def test_decode_gives_the_distance_at_the_end_of_each_interval(distances):
    rows = (f"chr21 {a[0]} {b[0]} {a[1]} {b[2]}\n" for a, b in pairwise(POINTS))
    assert distances("Chr Begin End cMperMb cM\n" + "".join(rows)) == pytest.approx(EXPECTED)


def test_a_low_rate_is_told_from_morgans_by_the_chromosomes_length(distances):
    def plink(length, bases, header=""):
        return distances(f"{header}21 a 0 1\n21 b {length} {bases + 1}\n", [1, bases + 1])

    assert plink(50, 10**9) == pytest.approx([0.5])
    assert plink(2.5, 5 * 10**7) == pytest.approx([2.5])
    with pytest.raises(InputError, match="in cM or in Morgans"):
        plink(10, 2 * 10**8)
    assert plink(10, 2 * 10**8, "chr id cM pos\n") == pytest.approx([0.1])


def test_a_map_goes_on_at_its_mean_rate(distances):
    assert distances(text_of("hapmap"), [*SITES, 7_000_000]) == pytest.approx([*EXPECTED, 0.012])


def test_no_map_is_one_centimorgan_a_megabase(distances):
    assert distances({}) == pytest.approx(np.diff(SITES) * 1e-8)


def test_maps_without_a_chromosome_column_go_by_their_names(distances):
    doubled = [(bp, 2 * rate, 2 * cm) for bp, rate, cm in POINTS]
    maps = {"map_chr22_b37.txt": text_of("impute", doubled), "map_chr21_b37.txt": text_of("impute")}
    found = distances(maps, chromosomes=("chr21", "chr22"))
    assert found == pytest.approx([*EXPECTED, *2 * np.array(EXPECTED)])


def test_plink_numbers_x_and_writes_0_for_unknown(distances):
    text = text_of("plink", [*POINTS[:2], (2_500_000, 0, 0), *POINTS[2:]]).replace("21 ", "23 ")
    assert distances(text, chromosomes=("chrX",)) == pytest.approx(EXPECTED)


def test_a_recombfile_beside_a_phase_file_marks_breaks(distances):
    maps = {"all.recombfile": "start.pos recom.rate.perbp\n100 1e-8\n900 -9\n50 2e-8\n150 0\n"}
    assert distances(maps, [100, 900, 50, 150], phase="all.phase") == pytest.approx(
        [8e-6, np.inf, 2e-6]
    )
    with pytest.raises(InputError, match="site 3 decreases"):
        distances({}, [100, 900, 50, 150], phase="other.phase")


def test_a_phase_file_with_no_chromosome_in_its_name_takes_the_only_map(distances):
    assert distances(text_of("hapmap"), phase="cohort.phase") == pytest.approx(EXPECTED)
    with pytest.raises(InputError, match="no map has chromosome 22"):
        distances(text_of("hapmap"), phase="cohort.chr22.phase")


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        (text_of("eagle").replace("21 ", "22 "), "no map has chromosome 21.*have 22"),
        ({"chr22.map": text_of("impute")}, "no map has chromosome 21"),
        ({"a.map": text_of("plink"), "b.map": text_of("hapmap")}, "mapped twice"),
        (text_of("hapmap", POINTS[:2]), "another chromosome or build"),
        (text_of("hapmap", [(bp, r, cm / 100) for bp, r, cm in POINTS]), "0.012 cM/Mb"),
        (text_of("recombfile", [(bp, r * 1e8, cm) for bp, r, cm in POINTS]), "check its units"),
        (text_of("plink", [(bp, 0, 0) for bp, _, _ in POINTS]), "all the same"),
        (text_of("hapmap").replace("3.5", "1.5"), "line 4: the genetic distance decreases"),
        (text_of("hapmap").replace("3.5", "n/a"), "line 4: expected numbers"),
        (text_of("hapmap").replace("3.5", "nan"), "line 4.*not finite"),
        (text_of("hapmap").replace("\t0.5\n", "\tn/a\n"), "line 2: expected numbers"),
        ("21 rs1 1000000\n21 rs2 6000000\n", "not a known layout"),
        ("sample group\na b\n", "not a genetic map"),
    ],
)
def test_faults_are_named(distances, maps, cause):
    with pytest.raises(InputError, match=cause):
        distances(maps)


@pytest.mark.parametrize("layout", ["hapmap", "plink", "recombfile"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(data=st.data())
def test_damage_is_read_or_refused(distances, layout, data):
    try:
        found = distances(data.draw(damaged(text_of(layout).encode())))
    except InputError as error:
        assert "map.txt" in str(error)
    else:
        assert (found >= 0).all()


def test_real_maps_agree(shared):
    folder = shared / "data/genotypes/eur379"
    (hapmap,), (bim, _) = (read_map(folder / n) for n in ("hapmap-chr21.map.gz", "unphased.bim"))
    places = np.interp(bim.positions[[0, -1]], hapmap.positions, hapmap.morgans)
    assert bim.morgans[-1] - bim.morgans[0] == pytest.approx(np.diff(places)[0], rel=0.15)
