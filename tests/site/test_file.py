"""Reading the site file, and refusing a wrong one."""

import json
import re
from pathlib import Path

import pytest

from firstfault import site_file
from firstfault.site_file import BadSite

GOOD = "signatures:\n  - id: a\n    phrase: node is bad\n    category: network\n"


@pytest.mark.parametrize(
    ("content", "line", "expected"),
    [
        (GOOD + "    role: casue\n", 5, "role must be one of cause, harmless, victim"),
        (GOOD + "    advise: Mend it.\n", 5, "'advise' is no key here. Did you mean advice?"),
        (GOOD + "    runbook: javascript:alert(1)\n", 5, "runbook must be an https:// link"),
        (GOOD + "    retry: maybe\n", 5, "one of elsewhere, later, no, now, unknown"),
        (GOOD + "    example: node is good\n", 2, "does not match the example"),
        (GOOD + "    id: b\n", 5, "come only once"),
        (GOOD + "  - {id: a, phrase: other words, role: victim}\n", 5, "the id a is used twice"),
        (GOOD + "  - {id: b, role: victim}\n", 5, "needs the key phrase"),
        (GOOD + "  - {id: b, phrase: other words}\n", 5, "a cause needs a category, one of user_error"),
        (GOOD + "  - {id: b, phrase: '*1*', role: victim}\n", 5, "at least 3 letters"),
        (GOOD + "  - just words\n", 5, "an entry of signatures must be a mapping with keys such as id, phrase"),
        (GOOD + "  - {id: b, phrase: peer: gone}\n", 5, "not valid YAML"),
        (GOOD + "  - {id: b, phrase: snap {step} sealed}\n", 5, "Put quotes around a phrase"),
        (GOOD + "  - {id: b, phrase: 'peer .* left', role: victim}\n", 5, "no regular expression, so .* stands"),
        (GOOD + "  - {id: b, phrase: 'peer (left|died)', role: victim}\n", 5, "no regular expression"),
        ("progress:\n  - phrase: 'tick {step} of \\d+'\n", 2, "no regular expression, so \\d stands"),
        (GOOD + "disabled:\n  - gpu_hardware/gpu-lost\n", 6, "Did you mean gpu_hardware/gpu-is-lost?"),
        ("\nsignatures: none\n", 2, "signatures must be a list"),
        ("- a\n", 1, "the file must be a mapping"),
        ("node_conditions:\n  - {id: a, type: B, meaning: repair}\n", 2, "only a label or a taint"),
        ("a: &a [x, x, x, x, x, x, x, x, x, *a]\n", 1, "aliases"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_what_was_expected(content, line, expected):
    with pytest.raises(BadSite, match=f"^The site, line {line}: ") as refusal:
        site_file.parse(content, "The site")
    assert expected in str(refusal.value)


def test_an_example_shows_that_a_phrase_only_looks_like_a_regular_expression():
    content = "signatures: [{id: a, phrase: 'giving up...*peer', role: victim, example: giving up... no peer}]"
    assert site_file.parse(content, "The site").signatures


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "signatures:\n", "---\n", "{}"])
def test_an_empty_file_teaches_nothing(content):
    assert site_file.parse(content, "The site").signatures == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding, tmp_path):
    content = GOOD + "    advice: Ask Zoë’s team.\n    retry: no\n"
    (tmp_path / "site.yaml").write_bytes(content.replace("\n", "\r\n").encode(encoding))
    assert site_file.read(str(tmp_path / "site.yaml")).signatures == site_file.parse(content, "").signatures
    assert site_file.parse(content, "").signatures[0].retry == "no"


def test_a_file_that_is_missing_or_too_large_is_refused(tmp_path):
    with pytest.raises(BadSite, match="cannot be read: No such file"):
        site_file.read(str(tmp_path / "site.yaml"))
    with pytest.raises(BadSite, match="at most 256 KiB"):
        site_file.read("/dev/zero")


@pytest.mark.parametrize("command", [["serve"], ["doctor"], ["explain", "-"], ["rules"]], ids=lambda words: words[0])
def test_every_command_refuses_a_wrong_file_at_start(command, product):
    result = product(FIRSTFAULT_SITE=GOOD + "    role: casue").run(*command, check=False)
    assert result.returncode == 1
    assert "FIRSTFAULT_SITE, line 5: role must be one of" in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


def test_explain_reads_the_file(product, tmp_path):
    (tmp_path / "site.yaml").write_text(GOOD)
    (tmp_path / "worker-0.log").write_text("healthd: node is bad\n")
    app = product(FIRSTFAULT_SITE_FILE=tmp_path / "site.yaml")
    (job,) = json.loads(app.run("explain", "--json", tmp_path / "worker-0.log").stdout)["jobs"]
    assert job["first_failure"]["category"] == "network"


def test_the_examples_in_the_docs_are_valid():
    examples = re.findall(
        r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/cluster/site.md").read_text(), re.DOTALL
    )
    site = site_file.parse("".join(examples), "The docs")
    assert (len(site.signatures), len(site.disabled), len(site.node_conditions)) == (2, 1, 2)
