"""Messages, limits and the Python client."""
