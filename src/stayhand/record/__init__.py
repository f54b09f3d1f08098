"""The signed event chain, keys, members and runs."""
