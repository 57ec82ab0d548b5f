"""The tables and pages of `ancestry` and `assign`."""
