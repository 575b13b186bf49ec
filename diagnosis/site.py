"""What a site has taught firstfault: its own errors, node conditions and job kinds.

docs/cluster/site.md describes the file.

A process uses one site at a time. It is chosen at start, and what is built from it is cached by its identity.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from msgspec import Meta, Struct

from diagnosis.categories import CATEGORIES, SYMPTOMS, Category
from diagnosis.site_kinds import SiteKind
from diagnosis.site_progress import SiteFormat, refuse_regular_expression

PREFIX = "site/"  # begins the id of a site's rule in a verdict
_FEWEST_LETTERS = 3

Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]{0,62}\Z", description="made of a to z, digits, dots, - and _")]
Phrase = Annotated[str, Meta(pattern=r"^[^\r\n]{1,300}\Z", description="one line of at most 300 characters")]
Sentence = Annotated[str, Meta(max_length=1000, description="at most 1,000 characters")]
Link = Annotated[str, Meta(pattern=r"^(https?://[^\s<>|@\"]{1,500})?\Z", description="an https:// link with no user")]


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class SiteSignature(Entry, frozen=True, kw_only=True):
    id: Id
    phrase: Phrase
    role: Literal["cause", "victim", "harmless"] = "cause"
    category: Category | None = None
    advice: Sentence = ""
    runbook: Link = ""
    retry: Literal["now", "elsewhere", "later", "no", "unknown"] | None = None
    example: str = ""  # a line that it must match

    def __post_init__(self) -> None:
        refuse_regular_expression(self.phrase, self.example)
        if _letters(longest_piece(self.phrase)) < _FEWEST_LETTERS:
            raise ValueError(f"the phrase needs a part with at least {_FEWEST_LETTERS} letters")
        if self.role == "cause" and self.category in (None, *SYMPTOMS):
            causes = ", ".join(category for category in CATEGORIES if category not in SYMPTOMS)
            raise ValueError(f"a cause needs a category, one of {causes}")
        if self.role == "victim" and self.category not in (None, *SYMPTOMS):
            raise ValueError(f"a victim's category must be one of {', '.join(SYMPTOMS)}")
        if self.example and not re.search(pattern(self.phrase), self.example.lower()):
            raise ValueError("the phrase does not match the example")


class SiteCondition(Entry, frozen=True, kw_only=True):
    """A row for the table in diagnosis.health.agents."""

    id: Id
    type: Phrase  # a condition's type, an event's reason, or the key of a label or taint
    place: Literal["condition", "event", "label", "taint"] = "condition"
    status: Phrase | None = None  # or the value of a label or taint. By default True for a condition, and otherwise any
    reason: Phrase = "*"
    meaning: Literal["fault", "possible", "repair", "nothing"] = "fault"
    category: Literal["gpu_hardware", "node_software", "network", "volume", "node_lost"] = "gpu_hardware"
    summary: Sentence = ""
    advice: Sentence = ""
    runbook: Link = ""

    def __post_init__(self) -> None:
        if self.meaning == "repair" and self.place not in ("label", "taint"):
            raise ValueError("only a label or a taint can mean a repair")


class Site(Entry, frozen=True, kw_only=True, eq=False):
    signatures: tuple[SiteSignature, ...] = ()
    progress: tuple[SiteFormat, ...] = ()
    disabled: tuple[str, ...] = ()  # the ids of built-in signatures to switch off
    node_conditions: tuple[SiteCondition, ...] = ()
    kinds: tuple[SiteKind, ...] = ()

    def rule(self, id: str) -> SiteSignature | SiteCondition | None:
        """Finds an entry by the id that a verdict cites."""
        entries: tuple[SiteSignature | SiteCondition, ...] = (*self.signatures, *self.node_conditions)
        return next((each for each in entries if PREFIX + each.id == id), None)


EMPTY = Site()
_current = EMPTY


def current() -> Site:
    return _current


def use(site: Site) -> None:
    global _current
    _current = site


@contextmanager
def using(site: Site) -> Iterator[None]:
    """Switches the site for a while, in every thread. Only for a command that compares two sites."""
    before = current()
    use(site)
    try:
        yield
    finally:
        use(before)


def pattern(phrase: str) -> str:
    """Translates a phrase into a regular expression for lower-case text.

    `*` is any text, and `^` and `$` are the ends. Matching takes linear time, since atomic groups take each piece at
    its first occurrence and never backtrack.
    """
    first, *rest = (re.escape(piece) for piece in _pieces(phrase))
    steps = [first if phrase.startswith("^") else f"(?>.*?{first})", *(f"(?>.*?{piece})" for piece in rest)]
    if phrase.endswith("$"):
        is_whole = phrase.startswith("^") and not rest
        steps[-1] = f"{first}\\Z" if is_whole else f".*{[first, *rest][-1]}\\Z"
    return "(?s:\\A" + "".join(steps) + ")"


def longest_piece(phrase: str) -> str:
    """The longest literal part of the phrase, in lower case. Every match contains it."""
    return max(_pieces(phrase), key=_letters)


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _pieces(phrase: str) -> list[str]:
    return phrase.lower().removeprefix("^").removesuffix("$").split("*")
