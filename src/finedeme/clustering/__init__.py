"""A coancestry matrix to populations and their tree."""
