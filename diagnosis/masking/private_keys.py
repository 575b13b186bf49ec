"""Finds PEM private keys for masking. They are the one kind of secret that spans lines."""

import re

_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_KEY_LINES = 150  # more than the longest key has


def hide_private_keys(text: str, mask: str) -> str:
    """Masks the body of each key. Its lines may have prefixes, and either end of it may lie outside the text."""
    lines = text.split("\n")
    near: set[int] = set()
    marked = begun = -_KEY_LINES
    for number, line in enumerate(lines):
        if "PRIVATE KEY" not in line:
            continue
        lines[number] = _hide_within(line, mask)
        near.update(range(max(begun, 0), min(begun + _KEY_LINES, number)))
        if _KEY_END.search(line):
            near.update(range(max(number - _KEY_LINES, marked + 1, 0), number))
            marked, begun = number, -_KEY_LINES
        if _KEY_BEGIN.search(_KEY_END.split(line)[-1]):
            marked = begun = number
    near.update(range(max(begun, 0), min(begun + _KEY_LINES, len(lines))))
    return _hide_lines(lines, near, mask)


def _hide_lines(lines: list[str], near: set[int], mask: str) -> str:
    hidden = set()
    for number in sorted(near):
        line = lines[number].rstrip("\r \"',").removesuffix("\\n")
        start = len(line.rstrip(_KEY_CHARACTERS))
        body = line[start:]
        closing = number + 1 == len(lines) or "-----END" in lines[number + 1] or not lines[number + 1]
        after_key = number - 1 in hidden or lines[number - 1].rstrip().endswith("-----")
        if (len(body) >= 20 and body != body.lower()) or (body and closing and after_key):
            lines[number] = line[:start] + mask + lines[number][len(line) :]
            hidden.add(number)
    return "\n".join(lines)


def _hide_within(line: str, mask: str) -> str:
    """Masks a key that is on one line, as in JSON."""
    parts = re.split(f"({_KEY_BEGIN.pattern}|{_KEY_END.pattern})", line)
    for place in range(0, len(parts), 2):
        part = parts[place]
        if place and "BEGIN" in parts[place - 1]:
            rest = part.lstrip(_KEY_CHARACTERS + "\\ :,-")
            if len(part) - len(rest) > 8:
                parts[place] = mask + rest
        elif place + 1 < len(parts) and "END" in parts[place + 1]:
            rest = part.rstrip(_KEY_CHARACTERS + "\\")
            if len(part) - len(rest) > 8:
                parts[place] = rest + mask
    return "".join(parts)
