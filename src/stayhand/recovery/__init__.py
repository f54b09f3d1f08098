"""May it run again? Operations, failure classes, retries and pages."""
