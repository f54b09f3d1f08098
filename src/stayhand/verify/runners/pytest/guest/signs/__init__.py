"""Signs that new source is aimed at the tests rather than at the problem."""
