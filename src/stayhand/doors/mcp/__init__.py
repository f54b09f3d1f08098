"""The MCP doors: the server that offers Stayhand as tools, and the proxy that guards other servers."""
