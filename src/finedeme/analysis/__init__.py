"""Numbers that describe a result: PCA, distances, mixtures and diversity."""
