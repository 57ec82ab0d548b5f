"""Unphased genotypes in text tables: genepop, STRUCTURE, DArT and plain ones."""
