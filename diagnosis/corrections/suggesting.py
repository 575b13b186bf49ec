"""Drafts a site signature for an error that no rule knows."""

import re
from collections.abc import Iterable
from hashlib import sha256

from diagnosis.categories import Category
from diagnosis.logs.lines import read_line, strip_colour
from diagnosis.masking import mask
from diagnosis.masking.values import MASK
from diagnosis.shortening import LONGEST_MESSAGE, shortened
from diagnosis.site import SiteSignature

_LONGEST_PHRASE = 200
_FEWEST_LETTERS = 8  # not counting a common exception type. A shorter phrase would match other errors too
_TYPE = re.compile(r"[A-Za-z_][\w.]*(?:Error|Exception):")
_COMMON_TYPE = re.compile(r"\A(?:(?:Runtime|OS|IO|System)?Error|Exception|fatal|critical)\b", re.IGNORECASE)
_VARYING = re.compile(
    "|".join(
        [
            r"\S* … \S*",  # where a long message was cut
            re.escape(MASK),
            r"""(?<!\w)(?:'[^']*'|"[^"]*")""",
            r"[^\s=(]*[/\\]\S*",  # a path or a URL
            r"[\w.+-]*\d[\w.+-]*(?: [KMGT]i?B\b| bytes\b)?",
            r"\s\s+|[^ -~]+",  # spacing that varies, and what may not survive a copy
        ]
    )
)
_GAPS = re.compile(r"\*(?:[^A-Za-z*]*\*)+")


def phrase_for(text: str) -> str:
    """The error with a `*` for each number, path and quoted name, so that it matches the error's variants."""
    kind = found[0] if (found := _TYPE.match(text)) else ""
    phrase = _GAPS.sub("*", kind + _VARYING.sub("*", text[len(kind) : LONGEST_MESSAGE]))
    return phrase[:_LONGEST_PHRASE].strip("*^$ ")


def logged_line(message: str, logs: Iterable[str]) -> str:
    """The line that a message came from. A phrase must match that, and a message may join lines or lose spacing."""
    first_word = message.partition(" ")[0]
    raws = (raw for log in logs for raw in log.split("\n") if first_word in raw)
    texts = (line.text.strip() for raw in raws for line in read_line(0, strip_colour(raw)))
    openings = (text for text in texts if message == shortened(text) or _is_heading_of(message, text))
    return mask(max(openings, key=len, default=message))


def _is_heading_of(message: str, text: str) -> bool:
    return text.endswith(":") and message.startswith(shortened(text))


def signature_for(line: str, category: Category) -> SiteSignature | None:
    """None if too little of the line stays the same to tell it from other errors."""
    phrase = phrase_for(line)
    words = re.findall("[a-z]+", _COMMON_TYPE.sub("", phrase).lower())
    if sum(map(len, words)) < _FEWEST_LETTERS or max(map(len, words)) < 3:
        return None
    id = f"{'-'.join(words[:5])[:50].rstrip('-')}-{sha256(phrase.encode()).hexdigest()[:4]}"
    return SiteSignature(id=id, phrase=phrase, category=category)
