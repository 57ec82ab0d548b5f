"""Which populations are real: every division is tested against shuffled genomes."""
