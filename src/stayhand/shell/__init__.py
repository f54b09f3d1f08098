"""What a shell command would do, worked out without running it. `walk.effects_of` is the way in."""
