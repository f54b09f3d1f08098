"""Undo: before a call destroys work of which there is no other copy, make one.

`losses` turns a call's effects into the `Unsaved` work on the disk, the `Shelf` keeps it in an `archive`, and
`Copies` brings it back. `saving` does that for a call.
"""
