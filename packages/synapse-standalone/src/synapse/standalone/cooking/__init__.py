"""Cooks LOP networks on OpenUSD. Only `stages` and `problems` can be imported without `pxr`."""
