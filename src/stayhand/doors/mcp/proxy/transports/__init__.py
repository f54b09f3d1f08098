"""The ways to reach a server. Each is an `upstream.Transport`."""
