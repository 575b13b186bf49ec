"""Whether a value is a secret, given how strongly its name suggests one."""

import re

from diagnosis.masking.names import Secrecy

MASK = "[masked]"
LONGEST_JUDGED = 160  # only this many characters of a value are judged, which keeps the time linear
_SHORTEST = {Secrecy.MAYBE: 16, Secrecy.LIKELY: 7}

_CLOSING = r"[.,:;`)\]}]*"
_PLACEHOLDER = re.compile(
    r"(?i)(?:none|null|nil|true|false|yes|no|str|\*+|<.*>|\[[a-z_]*\]|\$(?-i:[A-Z\d_]+|[a-z_]+)|\$[({].*|\{\w*\}?"
    rf"|\{{\{{.*|%s|[|>]-?|\W)?{_CLOSING}"
)
_NUMBER = re.compile(rf"[-+$]?\d{{1,9}}(?:\.\d+)?(?:e[-+]?\d+)?(?:[a-zµ%]{{1,2}})?{_CLOSING}")
_PIECE_OF_TEXT = re.compile(r"##|[▁Ġ]|\\[nrt]$|<\|")  # as tokenizers write them
_PATH = re.compile(r"(?:~|\.{1,2}|[a-z][a-z\d]{0,9}:/)?/[\w.@/-]*[,)\]}]*")
_RELATIVE_PATH = re.compile(r"[a-z][a-z\d_.-]{2,}/[\w./-]+[,)\]}]*")
_FOLDER = re.compile(r"(?<![^/])\.?[a-z][a-z_.-]{2,}(?![^/])")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CHUNK = re.compile(r"[A-Za-z\d]+")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGIT_IN_A_WORD = re.compile(r"[a-z]\d[a-z]")
_IDENTIFIER = re.compile(r"[a-z\d]+(?:[_.:/-]+[a-z\d]+)+\W*|[A-Z\d]+(?:_[A-Z\d]+)+\W*")


def is_secret(value: str, secrecy: Secrecy) -> bool:
    if not secrecy or len(value) < _SHORTEST.get(secrecy, 0):
        return False
    if value.startswith(("--", MASK)) or _PLACEHOLDER.fullmatch(value):
        return False
    if secrecy == Secrecy.PASSWORD:
        return not _is_path(value)
    if value.isdigit():
        return len(value) >= (6 if secrecy == Secrecy.SURE else 12)
    if _NUMBER.fullmatch(value) or _is_path(value):
        return False
    if looks_generated(value):
        return True
    if _PIECE_OF_TEXT.match(value) or _RELATIVE_PATH.fullmatch(value):
        return False
    return secrecy == Secrecy.SURE or (secrecy == Secrecy.LIKELY and _looks_chosen(value))


def looks_generated(value: str) -> bool:
    """Whether it looks drawn at random: a UUID, a long run of letters and digits, or case that keeps changing."""
    if len(value) < 16 or " " in value or value.startswith(("SHA256:", "sha256:", "arn:")):
        return False
    chunks = _CHUNK.findall(value)
    if _UUID.match(value) or any(len(chunk) >= 16 and not chunk.isalpha() for chunk in chunks):
        return True
    changes = len(_SYLLABLE.findall(value)) - len(chunks)
    has_both_cases = not (value.islower() or value.isupper())
    return has_both_cases and changes >= len(value) / 4


def _looks_chosen(value: str) -> bool:
    """Whether it looks like a person's password: letters with a digit or a symbol, and not an identifier."""
    if " " in value or value[0] in "<[({":
        return False
    if _IDENTIFIER.fullmatch(value):
        return len(_DIGIT_IN_A_WORD.findall(value)) > 1
    if value.isalpha():
        return len(value) >= 20
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*]", value))


def _is_path(value: str) -> bool:
    """Whether it is a file path. Base64 may begin with a slash too, but has no plain words between its slashes."""
    if not _PATH.fullmatch(value):
        return False
    folders = len(_FOLDER.findall(value))
    return folders >= 2 or (folders == 1 and not looks_generated(value))
