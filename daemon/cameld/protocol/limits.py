"""The protocol's limits. All are well above real use; docs/protocol.md states them."""

MESSAGE_BYTES = 256 * 1024
MESSAGE_S = 3.0  # from a message's first byte to its last
NESTING = 16
FEATURES = 8192
VIEWPORTS = 256
VIEWPORT_FEATURES = 256
CLIENT_NAME_CHARS = 256

UNREAD_BYTES = 1024 * 1024  # of replies, beyond what the kernel holds
MESSAGES_PER_S = 5000  # on one connection, and as many in one burst
BYTES_PER_EXTRA_MESSAGE = 16 * 1024  # a large message counts as several
CONNECTIONS_PER_S = 5000  # by one user, and as many in one burst
CONNECTIONS_PER_USER = 128
CONNECTIONS = 512  # root is let in beyond this
