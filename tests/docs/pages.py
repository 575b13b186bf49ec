"""Reads the manual's Markdown: its links, its anchors, and its examples with the output that they show."""

import functools
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
_NOT_OURS = {"__pycache__", "build", "dist", "node_modules"}


class Block(NamedTuple):
    """A fenced block of code. `shown` is the `text` block right after it, which is what the page says it prints."""

    section: str
    language: str
    code: str
    shown: str | None


def repository_files():
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [name for name in folders if name not in _NOT_OURS and (name == ".ci" or name[0] != ".")]
        yield from (Path(folder, name) for name in names)


@functools.cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def links(page):
    return [target for token in _inline(page) if (target := token.attrs.get("href") or token.attrs.get("src"))]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def anchors(page):
    """The anchors that GitHub gives the page's headings. A repeated one gets -1, -2 and so on."""
    tokens, seen, found = _tokens(page), Counter(), set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def blocks(page):
    tokens, section, found = _tokens(page), "", []
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "heading_open":
            section = following.content
        elif token.type == "fence" and token.info != "text":
            has_output = following and following.type == "fence" and following.info == "text"
            found.append(Block(section, token.info, token.content, following.content if has_output else None))
    return found


def is_shown_by(shown, printed):
    """Whether the lines are the same. In `shown`, a line of `...` stands for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in shown.splitlines())
    return re.fullmatch(pattern, printed) is not None
