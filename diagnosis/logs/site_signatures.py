"""A site's own signatures, which are tried before ours."""

import re
from functools import lru_cache

from diagnosis import site
from diagnosis.logs.lines import Line
from diagnosis.logs.phrases import Signature
from diagnosis.site import Site, SiteSignature


@lru_cache(maxsize=2)
def of(current: Site) -> list[tuple[Signature, str, re.Pattern[str]]]:
    """The site's signatures, each with its keyword and its compiled pattern."""
    return [
        (_signature(each), site.longest_piece(each.phrase), re.compile(site.pattern(each.phrase)))
        for each in current.signatures
    ]


def first(line: Line, text: str) -> Signature | None:
    """The first site signature that matches.

    A phrase copied from a log may include prefixes, so both forms are tried.
    """
    if not (signatures := of(site.current())):
        return None
    texts = (text.lower(), line.whole.lower())
    for signature, keyword, pattern in signatures:
        if any(keyword in each and pattern.match(each) for each in texts):
            return signature
    return None


def _signature(entry: SiteSignature) -> Signature:
    category = entry.category or ("peer_lost" if entry.role == "victim" else "unknown")
    return Signature(entry.role, category, "sure", entry.phrase, entry.example, (), site_id=site.PREFIX + entry.id)
