"""Where each value in a call came from, and the default policy that rests on it."""
