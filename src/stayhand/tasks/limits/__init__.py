"""Limits on how the board may grow."""
