"""Decodes files to text, whatever their encoding.

The standard library tells UTF-8, UTF-16 and UTF-32 apart, for any text and not only JSON. Statistical detectors do not
suit logs: one stray byte makes them take all of a UTF-8 log for another encoding.
"""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain

# A shell's prompt and the command typed at it, or a prompt left waiting.
PROMPT = r"(?:\$|%|#|>|❯|PS [^\n>]{0,200}>|[A-Z]:\\[^\n>]{0,200}>|[\w(\[][^\n$#%]{0,60}@[^\n$#%]{1,200}[$#%]|[~/➜][^\n$]{0,200}\$)"  # noqa: E501
COMMAND_LINE = rf"{PROMPT} ?(?:sudo )?(?:kubectl(?:\.exe)?|k|oc|z?cat|tail|type) "
_WAITING_PROMPT = re.compile(rf"{PROMPT} ?")
FENCE = re.compile(r"```+ ?[\w=\" .+-]{0,40}$", re.M)  # alone on its line, or with the name of a language
_ZEROS = bytes(4)  # a rotated log may begin with zeros
_CONTROL = re.compile("[\0-\6\16-\32\ufffd]")
_MOST_KINDS_OF_CONTROL = 12  # compressed data has them all
_STRAY_BYTES = "firstfault.windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Decodes only the invalid bytes as Windows-1252, so that a few of them do not garble a whole UTF-8 log."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def decode(data: bytes) -> str | None:
    """None if it is not text. Lines end in LF; a lone CR stays, since progress bars print it."""
    text = data.decode(_encoding(data), _STRAY_BYTES).replace("\ufeff", "")  # joined files have several
    if _is_binary(text[:4096].strip("\0")):
        return None
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    return _without_surroundings(text.removesuffix("\x1a").replace("\xa0", " "))  # as copied from a chat or a page


def pieces(chunks: Iterator[bytes]) -> Iterator[str]:
    """Like `decode`, for a text that is too large to hold. Pieces end at line ends where possible."""
    first = next(chunks)
    decoded = codecs.iterdecode(chain([first], chunks), _encoding(first), _STRAY_BYTES)
    unfinished = ""
    for piece in decoded:
        lines, end, unfinished = (unfinished + piece).rpartition("\n")
        if not end:
            lines, unfinished = unfinished, ""
        yield (lines + end).replace("\ufeff", "").replace("\r\n", "\n").replace("\xa0", " ")
    if unfinished:
        yield unfinished


def _encoding(data: bytes) -> str:
    return json.detect_encoding(data.lstrip(b"\0") if data.startswith(_ZEROS) else data)


def int_if_whole(number: float) -> float | int:
    """Clients that pass objects through protobuf or JavaScript write a count of 3 as 3.0."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def storable_name(name: str) -> str:
    """A file's name need not be valid UTF-8, nor fit to be stored."""
    return name.encode(errors="replace").decode().replace("\0", "")


def _is_binary(sample: str) -> bool:
    """Judges by control characters, since decoding never fails."""
    controls = _CONTROL.findall(sample)
    looks_random = len(controls) > len(sample) // 20 and len(set(controls)) > _MOST_KINDS_OF_CONTROL
    return looks_random or len(controls) > max(len(sample) // 5, 2)


def _without_surroundings(text: str) -> str:
    """Drops a Markdown fence, and the prompt that ends a paste."""
    if FENCE.match(text):
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    before, _, last = text.rstrip("\n").rpartition("\n")
    return before + "\n" if before and _WAITING_PROMPT.fullmatch(last) else text
