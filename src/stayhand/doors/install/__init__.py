"""Putting Stayhand into a client's settings, taking it out again, and checking the result."""
