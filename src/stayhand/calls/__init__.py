"""May this tool call run? The path of one call, with rules, caps, grants and plans."""
