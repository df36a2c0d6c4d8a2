"""Installs cameld as a system service, and removes it. Needs only the standard library."""
