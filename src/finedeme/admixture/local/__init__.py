"""Local ancestry and dates, from phased genotypes."""
