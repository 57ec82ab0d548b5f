"""Where work runs: threads, Dask, compiled kernels, and what the machine can hold."""
