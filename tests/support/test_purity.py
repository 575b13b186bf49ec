"""The marker `pure` follows what a test uses."""

import subprocess

import pytest

from tests.deploy import chart
from tests.support.purity import _starts_a_program


def runs_a_program_in_a_helper():
    return [chart.render(folder) for folder in ()]


def imports_a_server_late():
    from tests.support.servers import Redis

    return Redis()


@pytest.fixture
def runner():
    return subprocess.run


def test_a_program_is_found_through_helpers_and_late_imports():
    assert _starts_a_program(runs_a_program_in_a_helper)
    assert _starts_a_program(imports_a_server_late)


def test_a_test_that_only_computes_is_pure(request, tmp_path):
    assert chart.pods([]) == {}
    assert request.node.get_closest_marker("pure")


def test_a_fixture_that_starts_programs_makes_a_test_impure(request, runner):
    assert not request.node.get_closest_marker("pure")


def test_the_database_makes_a_test_impure(request, db):
    assert not request.node.get_closest_marker("pure")
