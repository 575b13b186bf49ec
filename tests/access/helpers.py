"""People, tokens, jobs and servers for the access and API tests."""

import itertools
from datetime import UTC, datetime
from pathlib import Path

import urllib3
from django.contrib.auth.models import User
from django.test import Client

from dashboard.access import grants, tokens
from diagnosis.verdict import Retries, Timeline, Verdict
from history import digest
from history.models import Job, SavedVerdict, encode
from tests.support.importing import import_paths

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/data/recordings"
PASSWORD = "correct horse battery"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
_numbers = itertools.count(1)


def recorded(name, cluster="prod"):
    return import_paths([RECORDINGS / name], cluster)[0]


def bare_job(cluster="prod", namespace="research", **columns):
    """A job with no facts, for tests of who sees it and where it is listed."""
    number = next(_numbers)
    identity = {"kind": "Job", "namespace": namespace, "name": f"job-{number}", "uid": f"uid-{number}"}
    identity |= {name: columns.pop(name) for name in ("name", "uid") if name in columns}
    verdict = Verdict(**identity, state="running", retries=Retries(rule=""))
    defaults = {"created_at": NOON, "active_at": NOON, "updated_at": NOON, "version": 1, "state": "running"}
    job = Job.objects.create(
        cluster=cluster, digest_data=encode(digest.digest(verdict)), **identity, **(defaults | columns)
    )
    SavedVerdict.objects.create(job=job, verdict_data=encode(verdict), timeline_data=encode(Timeline()))
    return job


def person(name="reader", granted="", **columns):
    user = User.objects.create_user(name, password=PASSWORD, **columns)
    grants.add(user, grants.parse(granted))
    return user


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def token_client(granted="", **options):
    return bearer(tokens.create("script", places=grants.parse(granted), **options))


def web_server(app):
    """The web server alone, with nothing watching."""

    def answers():
        try:
            return urllib3.request("GET", f"{app.url}/healthz", retries=False, timeout=10)
        except urllib3.exceptions.HTTPError:
            return None

    app.server = app.spawn("uvicorn", "firstfault.asgi:application", "--port", app.port, "--no-access-log")
    app.server.wait_for(answers)
    return app
