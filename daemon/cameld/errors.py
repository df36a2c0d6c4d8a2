"""The one exception that commands show without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The text says what was wrong and what to do next."""
