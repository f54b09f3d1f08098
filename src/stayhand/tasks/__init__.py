"""The task board: its workflow, limits on its growth, and proof of done."""
