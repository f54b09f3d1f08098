"""Proof of done: running it where the code is, and what the store keeps of it."""
