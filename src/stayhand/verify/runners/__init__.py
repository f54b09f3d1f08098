"""Test runners. Each has a `patch.roles.Layout` and a `run.runner.Runner`."""
