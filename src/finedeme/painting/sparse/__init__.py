"""Painting from each recipient's likely donors only, in time that is linear in the samples."""
