"""Painting each locus on its own: RAD loci and unphased SNPs."""
