"""Is this patch proven? Snapshots, test runs, coverage, mutants and the decision. Start at `api`."""
