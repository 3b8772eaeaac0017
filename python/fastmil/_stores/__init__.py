"""Where instances are kept: in memory, a memory map, files or Dask workers."""
