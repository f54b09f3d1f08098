"""The ways in. A door speaks a protocol, and holds no policy."""
