"""The older programs' flags and files."""
