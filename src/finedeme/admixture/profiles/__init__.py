"""Comparing what targets copy from each source with what the donors themselves copy."""
