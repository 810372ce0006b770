"""The on-screen controls with which a participant sets a response."""
