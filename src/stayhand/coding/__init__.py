"""The policy for a coding agent's own tools. `describe.describe` is the way in."""
