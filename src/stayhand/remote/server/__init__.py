"""What `serve` does for a remote agent, whose every word it checks. It knows nothing of HTTP."""
