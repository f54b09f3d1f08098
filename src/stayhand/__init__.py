"""Stayhand: a deterministic guard layer for AI agents."""

__version__ = "0.1.0"
