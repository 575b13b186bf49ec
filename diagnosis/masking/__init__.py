"""Hides the secrets that we can recognise: by their shape or place (shapes.py), or by their name (pairs.py).

Masking is idempotent, and keeps every line. Each pattern runs only if its keyword is in the text, and none backtracks
without bound, so the time is linear. When a change hides more than before, raise MASKING in diagnosis.versions, and
stored text is masked again.
"""

import re
from collections.abc import Sequence

from diagnosis.keywords import KeywordSearch
from diagnosis.masking import pairs, shapes, values
from diagnosis.masking.names import Secrecy, names_a_secret, secrecy_of
from diagnosis.masking.private_keys import hide_private_keys
from diagnosis.masking.values import MASK

__all__ = ["MASK", "mask", "mask_arguments", "names_a_secret"]

_PRIVATE_KEY = "private key"
_WORDS = [_PRIVATE_KEY, *pairs.WORDS, *shapes.WORDS]
_KEYWORDS = KeywordSearch(word.encode() for word in _WORDS)
_FLAG = re.compile(r"-[\w.-]{1,80}")


def mask(text: str) -> str:
    lowered = text.encode("ascii", "replace").lower()  # unlike str.lower, it keeps every position
    words = {_WORDS[place] for place in _KEYWORDS.found_in(lowered)}
    if _PRIVATE_KEY in words:
        text = hide_private_keys(text, MASK)
        lowered = text.encode("ascii", "replace").lower()
    return shapes.hide(pairs.hide(text, lowered.decode(), words), words)


def mask_arguments(arguments: Sequence[str]) -> list[str]:
    """Masks a command line, in which a flag and its value may be one argument or two."""
    masked = []
    for index, (before, argument) in enumerate(zip(["", *arguments], arguments, strict=False)):
        flag, equals, value = argument.partition("=")
        if _is_secret_of_flag(before, argument):
            masked.append(MASK)
        elif equals and _is_secret_of_flag(flag, value):
            masked.append(f"{flag}={MASK}")
        elif (alone := mask(argument)) != argument:
            masked.append(alone)
        else:  # as in `wandb login KEY`, where only the earlier arguments show that it is a secret
            phrase = " ".join(each[-200:] for each in arguments[max(index - 8, 0) : index + 1])
            masked.append(MASK if shapes.ends_in_a_secret(phrase) else argument)
    return masked


def _is_secret_of_flag(flag: str, value: str) -> bool:
    secrecy = secrecy_of(flag) if _FLAG.fullmatch(flag) else Secrecy.NONE
    return values.is_secret(value[: values.LONGEST_JUDGED], secrecy)
