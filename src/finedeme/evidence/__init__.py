"""Which populations are real: each division is tested against shuffled genomes."""
