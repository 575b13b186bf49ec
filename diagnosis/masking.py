"""Hides the secrets that we can recognise."""

import re
from collections.abc import Sequence

MASK = "[masked]"


def mask(text: str) -> str:
    return re.sub(r"(://[^\s:/@]{1,200}:)[^\s@]{1,200}@", rf"\1{MASK}@", text)


def mask_arguments(arguments: Sequence[str]) -> list[str]:
    return [mask(argument) for argument in arguments]


def names_a_secret(name: str) -> bool:
    return any(word in name.lower() for word in ("password", "secret", "token"))
