__version__ = "0.3.0"

FORMAT_VERSION = 3
"""Of the result folder and of shards."""
