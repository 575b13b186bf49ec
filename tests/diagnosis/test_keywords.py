import random

import pytest

from diagnosis import keywords


@pytest.mark.parametrize("limit", [0, 10**9], ids=["large", "small"])
def test_each_way_of_searching_finds_what_a_plain_one_does(monkeypatch, limit):
    monkeypatch.setattr(keywords, "SMALL_SEARCH", limit)
    monkeypatch.setattr(keywords, "FEW_LINES", limit)
    monkeypatch.setattr(keywords, "SHORT_LINE", 5)
    monkeypatch.setattr(keywords, "MOST_REMEMBERED", 30)
    dice = random.Random(1)

    def some(count, shortest, longest):
        return [bytes(dice.choices(b"ab\xff", k=dice.randint(shortest, longest))) for _ in range(count)]

    words = some(8, 2, 4)
    matcher = keywords.KeywordSearch(words)
    for _ in range(100):
        lines = some(6, 0, 7)
        assert matcher.lines_holding(lines) == {line for line in lines if any(word in line for word in words)}
        assert matcher.found_in(lines[0]) == [place for place, word in enumerate(words) if word in lines[0]]
