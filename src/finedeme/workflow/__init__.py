"""A run from end to end, and the result folder that it fills."""
