import runpy

import pytest

from tests.deploy.containers import CHECKOUT


@pytest.fixture
def read(monkeypatch):
    """`read(NAME=value)` gives the settings that come of those variables."""

    def settings(**env):
        if env.keys() & {"DATABASE_URL", "REDIS_URL"}:
            env = {"DATABASE_URL": "postgres://db/name", "REDIS_URL": "redis://cache"} | env
        for name, value in env.items():
            monkeypatch.setenv(name, str(value))
        return runpy.run_path(str(CHECKOUT / "firstfault/settings.py"))

    return settings
