"""The WebExtension's way to the daemon: its native-messaging host, and their installation."""
