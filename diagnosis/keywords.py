"""Searches a text for many fixed keywords in one pass.

The Aho-Corasick matcher releases the GIL, and in a busy process getting it back takes far longer than a small search.
So small searches use `in` or a cache instead.
"""

from collections import defaultdict
from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick, Implementation

SMALL_SEARCH = 1_000_000  # the number of words times the length of the text
FEW_LINES, SHORT_LINE, MOST_REMEMBERED = 200, 500, 4096


class KeywordSearch:
    """A keyword must not contain a line break. An empty one matches every text."""

    def __init__(self, words: Iterable[bytes]) -> None:
        places = defaultdict(list)
        for place, word in enumerate(words):
            places[word].append(place)
        self._everywhere = places.pop(b"", [])
        self._places = list(places.values())
        self._words = [word.decode("latin-1") for word in places]  # `in` is faster for str than for bytes
        self._matcher = BytesAhoCorasick(list(places), implementation=Implementation.DFA)
        self._holds: dict[bytes, bool] = {}  # cached by line, since the pods of one job mostly print the same ones

    def found_in(self, text: bytes) -> list[int]:
        """The sorted indexes of the keywords that occur in the text."""
        if len(self._words) * len(text) <= SMALL_SEARCH:
            plain = text.decode("latin-1")
            found = {number for number, word in enumerate(self._words) if word in plain}
        else:
            found = {word for word, _, _ in self._matcher.find_matches_as_indexes(text, overlapping=True)}
        return sorted([*self._everywhere, *(place for word in found for place in self._places[word])])

    def lines_holding(self, lines: Iterable[bytes]) -> set[bytes]:
        lines = set(lines)
        if self._everywhere:
            return lines
        if len(lines) > FEW_LINES:
            return self._search(lines)
        if len(self._holds) > MOST_REMEMBERED:
            self._holds = {}  # a new one, since another thread may be reading the old
        holds = self._holds
        new = {line for line in lines if line not in holds}
        found = self._search(new) if new else set()
        holds.update({line: line in found for line in new if len(line) <= SHORT_LINE})
        return found | {line for line in lines - new if holds[line]}

    def _search(self, lines: set[bytes]) -> set[bytes]:
        text = b"\n%s\n" % b"\n".join(lines)
        found, end = set(), 0
        for _, at, _ in self._matcher.find_matches_as_indexes(text):
            if at >= end:
                end = text.index(b"\n", at)
                found.add(text[text.rindex(b"\n", 0, at) + 1 : end])
        return found
