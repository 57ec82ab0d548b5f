"""The linked copying model, for phased genotypes."""
