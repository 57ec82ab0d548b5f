import pytest
from hypothesis import given
from hypothesis import strategies as st

from finedeme.errors import InputError
from finedeme.io.text.coordinates import read_coordinates

NAMES = ("a", "b c")
PLACES = {"a": (49.5, -94.25), "b c": (-12.75, 8.5)}


@pytest.fixture
def read(tmp_path):
    def read_(text, names=NAMES, say=None):
        (tmp_path / "places.txt").write_text(text, encoding="utf-8")
        return read_coordinates(tmp_path / "places.txt", names, say)

    return read_


@pytest.mark.parametrize(
    "text",
    [
        "sample\tlongitude\tlatitude\na\t-94.25\t49.5\nb c\t8.5\t-12.75\n",
        "Trip 2019\n\nSite;ID;Lat.;Long.;Notes\nx;b c;-12,75;8,5;\ny;a;49,5;-94,25;old\nz;d;1;2;\n",
        "id,decimalLatitude,decimalLongitude\na,49.5 N,94.25 W\nb c,S12.75,E8.5\n",
        "id\tLatitude (°N)\tLON_DD\na\t49°30'N\t94°15'0\u2033W\nb c\t\u221212.75\t8:30\n",
        "id,Lat (N/S),Long (E or W)\na,49.5,-94.25\nb c,-12.75,8.5\n",
        "name,x,y\na,265.75,49.5\nb c,8.5,-12.75\n",
        '"lat" "lon"\n"a" 49.5 -94.25\n"b c" -12.75 8.5\n',
        "a -94.25 49.5\nb c 8.5 -12.75\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == PLACES


@pytest.mark.parametrize("headings", ["Latitude (°S),Longitude (W)", "lat_s,Long [west]"])
def test_a_heading_gives_the_hemisphere(read, headings):
    found = read(f"id,{headings}\na,12.5,70°30'\nb c,2 N,-71\n")
    assert found == {"a": (-12.5, -70.5), "b c": (2, -71)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,lat,lon\nb c,8.5,-12\na,-94.25,49.5\n", "line 3: .*look swapped"),
        ("id,lat,lon\na,94 W,49 N\n", "line 2: .*swapped"),
        ("id,y,x\na,5400000,431000\n", "no place on Earth"),
        ("id,lat,lon\na,49.5,inf\n", "no place on Earth"),
        ("id,lat,lon\na,north,3\n", "'north' is not in degrees"),
        ("a,49.5,8.5\n", "head them `latitude` and `longitude`"),
        ("id,lat,lon\nA,49.5,8.5\n", "no name matches"),
        ("id,lat,lon\na,1,2\na,1,3\n", "line 3: 'a' is at both"),
        ("id,lat,lon\na,NA,NA\nb c,0,0\n", "no sample has both"),
        ("id site lat lon\na Lake 2 49.5 8.5\nb c Sea 3 4\n", "line 2: 5 cells under 4 headings"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_samples_without_a_place_are_announced(read):
    told = []
    assert read("id,lat,lon\na,49.5,-94.25\nb c,,\n", say=told.append) == {"a": PLACES["a"]}
    assert told == ["1 of 2 samples have coordinates; 'b c', for one, has none"]


@given(st.floats(-90, 90), st.floats(-180, 180).filter(bool))
def test_a_mapping_is_kept_as_it_is(latitude, longitude):
    given = {"a": [latitude, longitude], "b c": (float("nan"), 1), "other": (1, 1)}
    assert read_coordinates(given, NAMES) == {"a": (latitude, longitude)}
