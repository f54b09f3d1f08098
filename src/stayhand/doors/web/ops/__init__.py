"""For those who keep a server running: its health, its metrics and its log."""
