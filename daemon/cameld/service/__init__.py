"""The socket, the config and the systemd wiring."""
