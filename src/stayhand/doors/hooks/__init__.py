"""Coding agents' hooks: each host's format, and what is done with an event."""
