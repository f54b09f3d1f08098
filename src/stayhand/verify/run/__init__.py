"""Running tests, whatever the runner: the temporary trees, orders, and results."""
