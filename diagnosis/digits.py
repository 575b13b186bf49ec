"""Numbers that arrive as text."""


def whole(text: str, most: int = 9) -> int | None:
    """None unless it is up to `most` digits: `int` alone raises on thousands of them, and a database on twenty."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= most else None
