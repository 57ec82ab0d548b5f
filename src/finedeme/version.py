__version__ = "0.2.0"

FORMAT_VERSION = 2
"""Of the result folder and of shards."""
