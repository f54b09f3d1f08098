"""The MCP server: tasks, limits and verification as tools for an agent."""
