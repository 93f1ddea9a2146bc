"""Serves a Synapse session to MCP clients."""
