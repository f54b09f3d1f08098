"""The Python door: guarded functions, their runs, checks and plans."""
