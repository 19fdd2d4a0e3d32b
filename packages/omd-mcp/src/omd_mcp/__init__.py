"""MCP servers that start only when approved, and OMD as an MCP server."""
