"""Many processes work on one project while they, their server and their database are killed, paused and restarted."""
