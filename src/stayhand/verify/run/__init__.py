"""Running tests: temporary trees, the project's interpreter, and the processes started in it."""
