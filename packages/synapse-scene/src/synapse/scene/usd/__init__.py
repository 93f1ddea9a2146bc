"""USD stages, read and edited the same way on every host. Importing this does not load `pxr`."""
