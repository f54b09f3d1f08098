"""The ways in. A door parses, calls and presents; it holds no rules."""
