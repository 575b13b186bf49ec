"""The site file's formats for progress lines. docs/jobs/progress.md describes them."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from diagnosis.progress.phrases import Format, placeholders
from diagnosis.progress.readings import Trust

FIGURES = ("step", "total", "loss", "epoch", "epochs", "batch", "batches", "any")
_REGULAR_EXPRESSION = re.compile(r"\\[dswb.\[(]|\.[*+]|\[(?:0-9|a-z|A-Z)|\([\w ]{1,40}\|[\w |]{1,200}\)")


def refuse_regular_expression(phrase: str, example: str) -> None:
    """Rejects a phrase that looks like a regular expression, since it would silently match nothing.

    A phrase with an example is allowed: the example shows that the text is meant literally.
    """
    if not example and (found := _REGULAR_EXPRESSION.search(phrase)):
        raise ValueError(
            f"a phrase is no regular expression, so {found[0]} stands for itself. Write * for any text, "
            "or give an example if the line really holds that"
        )


class SiteFormat(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    phrase: Annotated[str, Meta(pattern=r"^[^\r\n]{1,300}\Z", description="one line of at most 300 characters")]
    role: Literal["step", "loss", "saving", "saved", "resumed", "busy", "ignored"] = "step"
    first_epoch: Annotated[int, Meta(ge=0, le=1, description="0 or 1")] | None = None
    example: str = ""  # a line that it must match

    def __post_init__(self) -> None:
        refuse_regular_expression(self.phrase, self.example)
        names = placeholders(self.phrase)
        if unknown := [name for name in names if name not in FIGURES]:
            raise ValueError(f"{{{unknown[0]}}} is no figure. The figures are {', '.join(FIGURES)}")
        if twice := [name for name in names if name != "any" and names.count(name) > 1]:
            raise ValueError(f"the phrase has {{{twice[0]}}} twice")
        if not any(letter.isalpha() for keyword in self.row.keywords for letter in keyword):
            raise ValueError("the phrase needs a word beside its figures")
        if self.role == "step" and ("step" in names) == ("batch" in names):
            raise ValueError("a step's phrase needs either {step}, or {batch} for a count within an epoch")
        if self.role != "step" and "batch" in names:
            raise ValueError("only a step's phrase can have {batch}")
        if self.role == "loss" and "loss" not in names:
            raise ValueError("a loss's phrase needs {loss}")
        if self.example and self.row.match(self.example.lower()) is None:
            raise ValueError("the phrase does not match the example")

    @property
    def row(self) -> Format:
        """The phrase as a Format. Each has its own step counter, since one log may hold lines of two."""
        return Format(f"site/{self.phrase}", self.role, self.phrase, self.example, {}, self.first_epoch, Trust.SITE)
