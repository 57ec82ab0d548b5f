"""The sampler: its state, moves and tempering."""
