"""The search for modes: walks by basin hopping, whose regions are grafted on the best partition."""

from finedeme.clustering.search.first import best_partition

__all__ = ["best_partition"]
