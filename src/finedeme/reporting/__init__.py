"""The pages that show a result, with their tables and figures."""

_TABLES = """populations samples labels tree tests population-coancestry pca distances mixtures fst
    diversity geography convergence chains k-distribution inflation inflation-populations left-out
    relatives local-divisions technical missingness"""
_FIGURES = "coancestry population-coancestry coincidence distances tree pca map"

OUTPUTS = (
    "report.html",
    "assignments.k[0-9]*.tsv",
    *(f"tables/{name}.tsv" for name in _TABLES.split()),
    *(f"figures/{name}.{kind}" for name in _FIGURES.split() for kind in ("pdf", "png")),
)
"""Patterns for every file that `write_report` can write."""
