"""The bridge: serves a session over a WebSocket, and finds and calls one in another process."""
