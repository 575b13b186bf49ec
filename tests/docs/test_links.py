"""Every link in the Markdown, and every page that the source names, leads somewhere."""

import re
from urllib.parse import unquote, urlsplit

from tests.docs import pages
from tests.docs.pages import ROOT

FILES = list(pages.repository_files())
PAGES = [file for file in FILES if file.suffix == ".md"]
SOURCE_SUFFIXES = {"", ".css", ".html", ".js", ".md", ".py", ".sh", ".toml", ".tpl", ".txt", ".yaml", ".yml"}
# Recorded logs and other people's code mention other projects' docs.
FOREIGN = (ROOT / "tests/data", ROOT / "static/vendor")
# These name files that the reader is about to create.
TUTORIALS = [ROOT / f"docs/contributing/{name}.md" for name in ("destinations", "kinds", "rules")]
DOCS_PATH = re.compile(r"(?<![\w/.-])docs/[\w/-]+\.(?:md|png|yaml)(?:#[\w-]+)?")
SOURCE_PATH = re.compile(r"(alerts|benchmarks|dashboard|diagnosis|firstfault|history|ingest|tests)/[a-z_/]+\.py")


def resolves(target, folder, page=None):
    url = urlsplit(target)
    path = (folder / unquote(url.path)).resolve() if url.path else page
    has_anchor_to_check = url.fragment and path.suffix == ".md"
    return path.exists() and (not has_anchor_to_check or url.fragment in pages.anchors(path))


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in pages.links(page) if not urlsplit(link).scheme]
    assert links
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(link, page.parent, page)] == []


def test_every_page_that_the_source_names_exists():
    sources = [file for file in FILES if file.suffix in SOURCE_SUFFIXES and not any(map(file.is_relative_to, FOREIGN))]
    named = [(file, path) for file in sources for path in DOCS_PATH.findall(file.read_text(errors="replace"))]
    assert named
    assert [f"{file.relative_to(ROOT)}: {path}" for file, path in named if not resolves(path, ROOT)] == []


def test_every_python_file_that_a_page_names_exists():
    described = [page for page in PAGES if page not in TUTORIALS]
    named = [(page, span) for page in described for span in pages.code_spans(page) if SOURCE_PATH.fullmatch(span)]
    assert named
    assert [f"{page.relative_to(ROOT)}: {path}" for page, path in named if not (ROOT / path).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / urlsplit(link).path).resolve() for link in pages.links(index)}
    assert {page for page in PAGES if page.is_relative_to(index.parent)} - listed - {index} == set()


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (tmp_path / "page.md").write_text("# What `wait` does?\n\n## Flags\n\n## Flags\n\n```sh\n# a comment\n```\n")
    assert pages.anchors(tmp_path / "page.md") == {"what-wait-does", "flags", "flags-1"}
    assert resolves("page.md#flags-1", tmp_path)
    assert not resolves("page.md#a-comment", tmp_path)
    assert not resolves("other.md", tmp_path)
