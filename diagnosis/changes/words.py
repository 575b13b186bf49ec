"""Comparisons in words, for the job page and the terminal."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from diagnosis.changes.comparing import Comparison

TITLES = {"digest": "image digest", "node_pool": "node pool", "gpu_model": "GPU model", "driver": "GPU driver"}
CONTEXT = 2  # words that are kept on each side of a difference
MOST_WORDS = 1000  # difflib's time grows with the square
LONGEST_PART = 300


class DiffPart(NamedTuple):
    text: str
    differs: bool


def title(aspect: str) -> str:
    return TITLES.get(aspect, aspect)


def changed(comparisons: Iterable[Comparison]) -> list[str]:
    return list(dict.fromkeys(title(each.aspect) for each in comparisons if each.status == "changed"))


def unchanged(comparisons: list[Comparison]) -> list[str]:
    """The aspects that are the same in every part of the job."""
    others = {each.aspect for each in comparisons if each.status != "same"}
    return list(dict.fromkeys(title(each.aspect) for each in comparisons if each.aspect not in others))


def unknown(comparisons: Iterable[Comparison]) -> dict[str, list[str]]:
    """For each reason, the aspects that it leaves unknown."""
    found: dict[str, list[str]] = {}
    for each in comparisons:
        if each.note and title(each.aspect) not in found.setdefault(each.note, []):
            found[each.note].append(title(each.aspect))
    return found


def differences(comparison: Comparison) -> tuple[list[DiffPart], list[DiffPart]]:
    """Before and after, word by word, without the long stretches that are alike."""
    old, new = (comparison.before or "").split(), (comparison.after or "").split()
    if max(len(old), len(new)) > MOST_WORDS:
        start = next((index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
        start = max((min(len(old), len(new)) if start is None else start) - CONTEXT, 0)
        old, new = (["…", *words[start : start + MOST_WORDS], "…"] for words in (old, new))
    before, after = [], []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before += _parts(old[old_start:old_end], differs=tag != "equal")
        after += _parts(new[new_start:new_end], differs=tag != "equal")
    return before, after


def _parts(words: list[str], *, differs: bool) -> list[DiffPart]:
    if not differs and len(words) > 2 * CONTEXT + 1:
        words = [*words[:CONTEXT], "…", *words[-CONTEXT:]]
    text = " ".join(words)
    return [DiffPart(text if len(text) <= LONGEST_PART else text[:LONGEST_PART] + "…", differs)] if text else []
