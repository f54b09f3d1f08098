"""Vitest and Jest."""
