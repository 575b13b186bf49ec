"""docs/reference/settings.md lists exactly the settings that the code reads."""

import re
import runpy

from firstfault import environment
from tests.deploy.containers import CHECKOUT

PACKAGES = ("firstfault", "dashboard", "alerts", "ingest", "history", "diagnosis")
ROWS = dict(re.findall(r"^\| `(\w+)` \|([^|]*)\|", (CHECKOUT / "docs/reference/settings.md").read_text(), re.M))


def read_at_start(monkeypatch):
    """Each name, with its default."""
    read, text = {}, environment.text

    def note(name, default="", **options):
        read[name] = default
        return text(name, default, **options)

    monkeypatch.setattr(environment, "text", note)
    runpy.run_path(str(CHECKOUT / "firstfault/settings.py"))
    return read


def test_the_table_has_every_setting_and_no_other(monkeypatch):
    read_elsewhere = {"KUBECONFIG", "FIRSTFAULT_SITE"}  # also by the commands that need no Django
    assert set(ROWS) == {*read_at_start(monkeypatch), *read_elsewhere}


def test_the_table_gives_the_real_defaults(monkeypatch):
    defaults = read_at_start(monkeypatch)
    del defaults["FIRSTFAULT_HOME"]  # it depends on the user
    assert [
        name
        for name, value in defaults.items()
        if value and not re.match(rf" `?{re.escape(value)}\b", ROWS[name], re.I)
    ] == []


def test_what_the_commands_hand_over_is_marked_as_internal():
    internal = (CHECKOUT / "docs/reference/settings.md").read_text().partition("| **Internal")[2]
    assert re.findall(r"^\| `(\w+)`", internal, re.M) == ["FIRSTFAULT_LISTEN_HOST", "FIRSTFAULT_DEMO"]


def test_no_message_names_a_setting_that_the_table_lacks():
    files = [path for package in PACKAGES for path in (CHECKOUT / package).rglob("*.py")]
    files += CHECKOUT.glob("templates/**/*.html")
    named = {name for path in files for name in re.findall(r"\bFIRSTFAULT_[A-Z_]+", path.read_text())}
    assert {name.removesuffix("_FILE") for name in named} - set(ROWS) <= {"FIRSTFAULT_TOKEN"}  # a client's
