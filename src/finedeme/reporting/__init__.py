"""Figures, tables and the page that show a result."""

_TABLES = """left-out population-coancestry populations samples labels tree convergence chains
    k-distribution inflation inflation-populations pca distances mixtures relatives missingness
    groups fst diversity geography local-divisions technical"""
_FIGURES = "coancestry population-coancestry coincidence distances tree pca map"

OUTPUTS = (
    "report.html",
    "assignments.k[0-9]*.tsv",
    *(f"tables/{name}.tsv" for name in _TABLES.split()),
    *(f"figures/{name}.{kind}" for name in _FIGURES.split() for kind in ("pdf", "png")),
)
"""Patterns for every file that `write_report` can write."""
