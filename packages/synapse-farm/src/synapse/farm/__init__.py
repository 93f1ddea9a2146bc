"""Work that is split into tasks, for local processes, a Dask cluster or a studio's own farm."""
