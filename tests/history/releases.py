"""Plays other releases in this process."""

from contextlib import contextmanager
from unittest.mock import patch

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from msgspec.structs import replace

from diagnosis import versions
from diagnosis.diagnose import diagnose
from diagnosis.logs.summary import Summary


@contextmanager
def release(step):
    """One whose versions are all `step` above ours."""
    numbers = {name: getattr(versions, name) + step for name in ("LOG_PARSER", "RULES", "MASKING")}
    with patch.multiple(versions, **numbers):
        yield


@contextmanager
def worse_parser():
    """An older release that finds nothing in any log."""
    with release(-1), patch("history.log_reading.summarize", lambda text: Summary()):
        yield


@contextmanager
def rules_that_miss():
    """An older release that sees no pod fail."""

    def diagnose_badly(facts, *arguments):
        return diagnose(replace(facts, pods=[], logs=[]), *arguments)

    with release(-1), patch("history.verdicts.diagnose", diagnose_badly):
        yield


def first_models():
    """The tables as release 0.1 knows them."""
    return MigrationLoader(connection).project_state(("history", "0001_initial")).apps.all_models["history"]
