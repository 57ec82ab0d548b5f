"""RADseq loci."""
