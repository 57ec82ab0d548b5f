"""Writing files whole or not at all, and the one format for stored arrays."""
