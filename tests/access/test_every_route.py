"""Walks every registered route, so that a new one cannot be left open.

A new route is taken to be closed to all but administrators, or to those who may see the job that it names. If it is
meant to be more open than that, add it to one of the two sets below.
"""

import gzip
from urllib.parse import quote, urlencode

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.urls.converters import IntConverter

from dashboard.access import tokens
from dashboard.fleet.tables import TABLES
from dashboard.models import Token
from history.models import Job
from history.outbreaks.models import Outbreak
from ingest.models import Shard
from tests.access.helpers import ROOT, bare_job, person, recorded, signed_in, token_client
from tests.support.importing import import_paths

PUBLIC = {"healthz", "readyz", "sign-in", "sign-in-link", "sign-in-oidc", "sign-in-oidc-callback"}
# These show each person their own share.
FOR_ANYONE_SIGNED_IN = {
    *("jobs", "status", "tokens", "password", "sign-out", "metrics", "api-docs", "api-schema"),
    *("api-jobs", "api-runs", "api-incidents", "api-evictions", "api-clusters"),
    *("fleet-nodes", "fleet-map", "fleet-losses", "fleet-evictions", "fleet-errors", "fleet-unknown", "api-fleet-csv"),
    *("outbreaks", "api-outbreaks"),
    *("fleet-goodput", "api-fleet-goodput", "api-fleet-goodput-csv"),
    *(f"api-fleet-{table}" for table in TABLES),
}
METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
ID = 4242  # of a log, a document, a token, a person and a group, so that it fits any integer in a route


@pytest.fixture
def job(db):
    job = recorded("pytorch-flyte-error-documents")
    for rows in (job.logs, job.documents):
        rows.filter(id=rows.first().id).update(id=ID)
    Job.objects.update(owner="secret-owner")
    job.refresh_from_db()
    tokens.create("secret-token", owner=person("secret-person", id=ID))
    Token.objects.get().grants.all().delete()
    Token.objects.update(id=ID)
    Group.objects.create(id=ID, name="secret-group")
    shard = Shard.objects.create(name="prod", cluster="prod", namespaces=[job.namespace, "other"])
    shard.streams.create(resource="pods", namespace=job.namespace)
    bare_job("prod", "other")
    in_outbreak = import_paths([ROOT / "tests/data/frameworks/hub-outage"], "prod")
    Job.objects.filter(id__in=[each.id for each in in_outbreak]).update(namespace=job.namespace)
    return job


def routes(job, patterns=None, converters=None):
    """Each route's name and a path to it, and whether that path names the job."""
    known = {"uid": job.uid, "run_id": job.run_id, "job_id": job.id, "key": "forged"}
    first = job.incidents.first()
    known |= {"node": first.node, "fingerprint": first.fingerprint, "table": "losses-by-job"}
    known |= {"outbreak_id": Outbreak.objects.get().id}
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        found = (converters or {}) | dict.fromkeys(entry.pattern.regex.groupindex) | entry.pattern.converters
        if isinstance(entry, URLResolver):
            yield from routes(job, entry.url_patterns, found)
            continue
        assert entry.name, f"Give the route {entry.pattern} a name, so that this test can reach it."
        values = {name: ID for name, kind in found.items() if isinstance(kind, IntConverter)}
        values |= {name: known[name] for name in found.keys() & known.keys()}
        assert values.keys() == found.keys(), f"Add a value for each parameter of {entry.pattern} to `known`."
        yield (
            entry.name,
            reverse(entry.name, kwargs=values),
            bool(values.keys() & {"uid", "run_id", "job_id", "outbreak_id"}),
        )


def secrets_in(response, job):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
    text = f"{body.decode(errors='replace')} {response.headers}"
    return [secret for secret in (job.name, job.namespace, "secret-") if secret in text]


def is_sent_to_sign_in(response):
    return response.status_code == 302 and response.url.startswith(reverse("sign-in"))


@pytest.mark.sqlite_only
def test_a_stranger_gets_only_health_checks_and_signing_in(job):
    walked = set()
    for name, path, _ in routes(job):
        walked.add(name)
        for method in METHODS:
            response = Client().generic(method, path)
            assert name in PUBLIC or response.status_code == 401 or is_sent_to_sign_in(response), (method, path)
            assert not secrets_in(response, job), (method, path)
    assert walked >= PUBLIC | FOR_ANYONE_SIGNED_IN


@pytest.mark.parametrize("by", ["session", "token"])
def test_someone_of_another_namespace_learns_nothing_and_changes_nothing(job, by):
    granted = "prod/other staging/*"
    outsider = person("outsider", granted)
    client = token_client(granted, posts_documents=True) if by == "token" else signed_in(outsider)
    for name, path, _ in sorted(routes(job), key=lambda route: route[0] == "sign-out"):
        for method in METHODS:
            response = client.generic(method, path)
            refused = response.status_code in (403, 404, 405) or (by == "token" and is_sent_to_sign_in(response))
            assert refused or name in PUBLIC | FOR_ANYONE_SIGNED_IN, (method, path, response.status_code)
            assert response.status_code < 500, (method, path)
            assert not secrets_in(response, job), (method, path)
    assert Token.objects.get(id=ID).status == "active"


def test_searches_and_filters_find_nothing_of_another_namespace(job):
    client = signed_in(person("outsider", "prod/other"))
    pod = job.facts.filter(type="pod").first()
    for name in ("jobs", "api-jobs"):
        for query in ({"q": pod.name}, {"q": pod.node}, {"namespace": job.namespace}, {"owner": job.owner}):
            assert job.uid in signed_in(person(f"in{name}{query}", job.namespace)).get(reverse(name), query).text
            assert job.uid not in client.get(reverse(name), query).text


def test_the_walk_names_things_that_exist(job):
    """Or the refusals above would be for the wrong reason."""
    admin, insider = signed_in(person("admin", is_superuser=True)), signed_in(person("insider", job.namespace))
    revealing = 0
    for name, path, names_the_job in routes(job):
        if name not in PUBLIC | {"api-unknown"}:
            response = (insider if names_the_job else admin).get(path)
            assert response.status_code in (200, 302, 400, 405), f"Make what {path} names in the `job` fixture."
            assert "default-src 'none'" in response["Content-Security-Policy"], path
            revealing += bool(secrets_in(response, job))
    assert revealing > 15


@pytest.mark.parametrize("bad", ["\0", "9" * 30])
def test_no_route_fails_on_what_postgres_cannot_hold(job, bad):
    admin, first = signed_in(person("admin", is_superuser=True)), job.incidents.first()
    names = ("q", "pod", "run", "line", "incident", "page", "find", "open", "cluster", "namespace", "since", "cursor")
    for _, path, _ in routes(job):
        parts = {job.uid, job.run_id, str(ID), first.node, first.fingerprint, Outbreak.objects.get().id}
        parts &= set(path.split("/"))
        asked = [path.replace(part, quote(bad)) for part in parts]
        asked += [f"{path}?{urlencode(dict.fromkeys(some, bad))}" for some in (names, ["cluster"], ["q"])]
        for url in asked:
            assert admin.get(url).status_code < 500, url
