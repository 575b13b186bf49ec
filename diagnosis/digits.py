"""Numbers that arrive as text."""


def whole(text: str, most: int = 9) -> int | None:
    """Parses a whole number of at most `most` digits, or returns None.

    The limit matters: `int` raises on thousands of digits, and a database on twenty.
    """
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= most else None
