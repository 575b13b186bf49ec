"""The tables of docs/reference/settings.md, from firstfault/environment.py. The text around them is edited in place."""

from typing import Any

from firstfault.environment import SECTIONS
from firstfault.variables import Number, Section, Variable
from scripts import CHECKOUT

PAGE = CHECKOUT / "docs/reference/settings.md"
_START = "<!-- `make docs` writes from here, out of firstfault/environment.py. -->\n"
_END = "<!-- `make docs` writes up to here. -->\n"


def page() -> str:
    before, rest = PAGE.read_text(encoding="utf-8").split(_START)
    return "\n".join([before + _START, *map(_section, SECTIONS), _END + rest.split(_END)[1]])


def _section(section: Section) -> str:
    table = "| setting | default | meaning |\n|---|---|---|\n" + "".join(map(_row, section.variables))
    return "\n\n".join(filter(None, [f"## {section.title}", section.introduction, table]))


def _row(variable: Variable[Any]) -> str:
    default = f"`{variable.default}`" if variable.default else variable.if_unset
    meaning = variable.description
    if isinstance(variable.cast, Number):
        meaning += f". From {variable.cast.least:,} to {variable.cast.most:,}"
    return f"| `{variable.name}` | {default} | {meaning} |\n"
