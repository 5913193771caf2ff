"""The MCP server, for other agents."""

NOT_INSTALLED = "MCP is not installed here. Install askrow[mcp] (in a checkout: uv run --extra mcp askrow)."
