"""What each coding agent is."""

# Coding agents that mark their own shell, and have no project setting by which to set `STAYHAND_AGENT` there.
AGENT_SHELLS = {"GEMINI_CLI": "gemini", "CURSOR_AGENT": "cursor"}
