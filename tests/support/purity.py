"""A pytest plugin that gives the marker `pure` to each test that needs no database, server or other program.

`make check` runs those tests. Nobody has to mark one: the plugin follows the names that a test and its fixtures use
through the tests' own helpers. If it misses a program, that test only makes `make check` slower.
"""

import functools
import inspect
from importlib import import_module
from types import CodeType

import pytest

# Every program and server that a test starts is started through one of these.
IMPURE_MODULES = {"subprocess", "http.server", "socketserver", "tests.support.processes", "tests.support.programs"}


def pytest_configure(config):
    config.addinivalue_line("markers", "pure: needs no database, server or other program (set automatically)")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = [each.func for definitions in item._fixtureinfo.name2fixturedefs.values() for each in definitions]
        if not (item.get_closest_marker("database") or any(map(_starts_a_program, [item.function, *fixtures]))):
            item.add_marker("pure")


@functools.cache
def _starts_a_program(function):
    waiting, seen = [function], set()
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        module = value.__name__ if inspect.ismodule(value) else str(getattr(value, "__module__", ""))
        if module in IMPURE_MODULES:
            return True
        if module.startswith("tests."):
            waiting += _used_by(value)
    return False


def _used_by(value):
    if inspect.isclass(value):
        return [*value.__bases__, *vars(value).values()]
    if not inspect.isfunction(function := inspect.unwrap(value)):
        return []
    names = set(_names_in(function.__code__))
    used = [function.__globals__[name] for name in names & function.__globals__.keys()]
    modules = [each for each in used if inspect.ismodule(each)]
    modules += [import_module(name) for name in names if name.startswith("tests.")]  # imported inside the function
    return used + [vars(module)[name] for module in modules for name in names & vars(module).keys()]


def _names_in(code):
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
