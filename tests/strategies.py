"""Awkward names and damaged files, for property tests."""

from hypothesis import strategies as st

AWKWARD = [
    *("1a", "2b", "30", "4_x", "007", "a-b", "a..b", "50%", "%20", "_A", "NA", "1e5", "#1"),
    *("</script>", "a&b", "$x$", "=1+1", "Åsa (1), x", "it's", 'say "x"', "a;b", "x:y", "[z]"),
]
name = st.sampled_from(AWKWARD) | st.text("abXY019_.-é ,()", min_size=1, max_size=6).map(
    str.strip
).filter(lambda text: text.strip(" ,()"))
names = st.lists(name, min_size=2, max_size=8, unique=True)


@st.composite
def damaged(draw, data: bytes):
    """The data, cut off or with a few stretches replaced."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        junk = st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"\t", b",", b"(", b"nan"])
        data = data[:start] + draw(junk) + data[start + draw(st.sampled_from([0, 1, 5, 10**6])) :]
    return data
