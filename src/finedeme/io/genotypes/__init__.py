"""Genotypes along chromosomes."""
