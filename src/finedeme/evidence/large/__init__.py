"""Testing and dividing a group that is too large for a matrix of all its pairs."""
