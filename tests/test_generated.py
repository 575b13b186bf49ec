"""The files that `make docs` writes are current."""

import re

import pytest

from firstfault import cli
from scripts.docs import GENERATORS, commands


@pytest.mark.parametrize("path", GENERATORS, ids=lambda path: path.name)
def test_a_generated_file_is_current(path):
    is_current = path.read_text(encoding="utf-8") == GENERATORS[path]()  # pytest is slow to compare long texts
    assert is_current, f"{path.name} is stale: run `make docs`"


def test_the_commands_page_has_every_flag_that_help_shows(capsys):
    sections = dict(re.findall(r"^#+ firstfault ([\w ]+)\n([^#]*)", commands.page(), re.M))
    assert {*cli.COMMANDS, "rules try", "token create", "user grant"} <= set(sections)
    del sections["manage"]  # its flags are Django's
    for command, section in sections.items():
        with pytest.raises(SystemExit):
            cli.main([*command.split(), "--help"])
        shown = set(re.findall(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", capsys.readouterr().out, re.M))
        assert set(re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", section, re.M)) == shown - {"--help"}, command
