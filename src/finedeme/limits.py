"""The largest input that is accepted. Anything past a limit is refused before the long work."""

MAX_INDIVIDUALS = 500_000
MAX_TEXT_MATRIX = 50_000
"""Columns of a matrix in a text file. A narrower one may have as many cells."""
MAX_DENSE = 10_000
"""Samples. Above this, painting is sparse by default, and its matrices stay sparse."""
MAX_LINE = 1 << 26
"""Characters in one line of a table."""
MAX_XML_BYTES = 1 << 32
MAX_XML_DEPTH = 8
MAX_CHAINS = 256
MAX_KEPT_LABELS = 1 << 30
"""Chains x draws x individuals."""
MAX_PLOIDY = 32
MAX_HAPLOTYPES = 4096
"""Distinct haplotypes at one RAD locus."""
MAX_RAD_CELLS = 1 << 31
"""Samples x RAD loci."""

MAX_POPULATIONS = 2_000
MAX_SITES = 20_000_000
"""Sites on one chromosome."""
MAX_ALLELES = 100
"""Alleles at one site."""
