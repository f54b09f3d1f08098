"""pytest, in the project's own Python."""
