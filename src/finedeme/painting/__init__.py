"""Genotypes or RAD loci to a coancestry matrix."""
