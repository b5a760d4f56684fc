"""The MCP server, over standard input and output or HTTP. Only `server` imports the SDK."""
