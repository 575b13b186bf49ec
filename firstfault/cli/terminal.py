"""Writing to a terminal. Control sequences in text from a cluster or a file are removed first."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# Control characters, those that reorder text, and the bytes of a file name that is not UTF-8.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}


def clean(text: str) -> str:
    """The text as one line, with no control characters."""
    return _UNSAFE.sub("\ufffd", _COLOUR_CODE.sub("", text).expandtabs(4).replace("\n", " ").replace("\r", " "))


def escaped(json: str) -> str:
    """Escapes the unsafe characters in JSON. An encoder escapes only the first 32 control characters."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", json)


def paint(text: str, styles: str) -> str:
    text = clean(text)
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if not (wanted and styles and text):
        return text
    return f"\x1b[{';'.join(_CODES[style] for style in styles.split())}m{text}\x1b[0m"


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, errors="replace").decode(encoding))


def show_json(document: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(document)).decode()
    sys.stdout.buffer.write(escaped(text).encode() + b"\n")


@contextmanager
def ignoring_broken_pipe() -> Iterator[None]:
    """Carries on if the reader of standard output has closed it, as `head` does."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"firstfault: warning: {clean(warning)}", file=sys.stderr)
