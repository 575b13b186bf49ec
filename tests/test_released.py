"""What any release has stored or exported still opens whole, and is redone in the background."""

import gzip
import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import psycopg
import pytest

import firstfault
from diagnosis import versions
from history.compression import decompress
from scripts import RELEASED, samples
from tests.support.processes import free_port
from tests.support.programs import program
from tests.support.waiting import eventually
from tests.watch.helpers import kubeconfig_for

FIRST = RELEASED / "0.1"
KEEP_ALL = {"FIRSTFAULT_KEEP_LOGS_DAYS": 0, "FIRSTFAULT_KEEP_JOBS_DAYS": 0}  # however old the samples grow
VERSIONS = {
    "job": versions.of_verdicts(),
    "log": versions.of_summaries(),
    "document": versions.of_summaries(),
    "fact": versions.of_objects(),
    "snapshot": versions.of_objects(),
}
# The fields of each route's rows that hold what was stored. The others are judgements, which a release may correct.
STORED = {
    "jobs": "uid kind cluster namespace name created_at labels imported",
    "pods": "uid name node phase created_at deleted_at labels containers container_runs",
    "events": "kind name at count reason message",
    "logs": "id pod container restart lines missing",
    "documents": "id name format pod at",
    "series": "pod restart resumed_from total_steps samples checkpoints",
    "corrections": "id by at pod category note said",
    "notes": "id text by at",
    "outbreaks": "id cause name job_count began_at",
    "routes": "id name type clusters namespaces kinds blame min_gpus paused disabled",
    "faults": "source message xid began_at",
    "repairs": "kind by note began_at",
}
CHECK_ACCOUNTS = f"""
from django.contrib.auth.models import User
from alerts import routes, webhooks
from dashboard.models import Token
reader = User.objects.get(username="reader")
assert reader.check_password({samples.PASSWORD!r})
assert list(map(str, reader.grants.all())) == ["demo/llm"]
assert Token.objects.get(name="samples").status == "active"
assert set(webhooks.address_of(route).url for route in routes.current()) == {{{samples.WEBHOOK!r}}}
"""

each_release = pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)


@pytest.fixture
def embedded(product):
    app = product(**KEEP_ALL, **samples.SETTINGS)
    app.home.mkdir(exist_ok=True)
    return app


@pytest.fixture
def on_celery(product, stack_env, tmp_path):
    no_cluster = kubeconfig_for(f"http://127.0.0.1:{free_port()}", tmp_path)
    return product(**stack_env, **KEEP_ALL, **samples.SETTINGS, KUBECONFIG=no_cluster)


def restore(release, app):
    """Restores the release's dump into the app's empty database, and returns a connection to it."""
    pg_restore = Path(program("postgres")).resolve().with_name("pg_restore")
    command = [pg_restore, "--exit-on-error", "--dbname", app.env["DATABASE_URL"], release / "postgres.dump"]
    subprocess.run(command, env=app.env, check=True)
    return psycopg.connect(app.env["DATABASE_URL"], autocommit=True)


def answers_in(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def column(database, query):
    return {value for (value,) in database.execute(query).fetchall()}


def is_redone(database):
    stale = (f"SELECT 1 FROM history_{table} WHERE made_by != {version}" for table, version in VERSIONS.items())
    return not column(database, " UNION ".join(stale))


def evidence_counts(database):
    return {table: column(database, f"SELECT count(*) FROM history_{table}") for table in VERSIONS}


def gist(job):
    first = job["first_failure"] or {}
    counts = {"counted": job["retries"]["counted"], "incident_count": job["incident_count"]}
    return {"state": job["state"], "pod": first.get("pod"), "category": first.get("category")} | counts


def assert_holds(new, old, where):
    """`new` has all that `old` has. It may have more fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item, where)
    else:
        assert new == old, where


def assert_same_rows(new, old, kind, where):
    fields = STORED[kind].split()
    new, old = (sorted(rows, key=lambda row: str(row[fields[0]])) for rows in (new, old))
    assert_holds(new, [{name: row[name] for name in fields if name in row} for row in old], where)


def assert_opens_whole(app, database, answers, *flags):
    before = evidence_counts(database)
    app.serve(*flags)
    eventually(lambda: is_redone(database))
    assert evidence_counts(database) == before

    for path, old in answers.items():
        new = samples.answer(app, path)
        if isinstance(old, str):  # a log's text
            assert new == old, path
        elif path.startswith("nodes/"):
            for kind in old.keys() & {"faults", "repairs"}:
                assert_same_rows(new[kind], old[kind], kind, path)
        else:
            assert_same_rows(new["results"], old["results"], re.search(r"(\w+)/(\?.*)?$", path)[1], path)
    for job in answers["jobs/?limit=200"]["results"]:
        assert app.api(f"jobs/{job['uid']}/timeline/")["lanes"]
        if job["ended_at"]:  # the verdict on a running job changes as the sample ages
            assert gist(app.api(f"jobs/{job['uid']}/")) == gist(job), job["name"]
    app.run("manage", "shell", "--no-imports", "--command", CHECK_ACCOUNTS)
    assert "Traceback" not in app.output


@each_release
def test_its_sqlite_database_opens_whole(release, embedded):
    file = embedded.home / "firstfault.sqlite3"
    file.write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as database:
        assert_opens_whole(embedded, database, answers_in(release / "sqlite.answers.json.gz"), "--web-only")


@each_release
def test_its_postgres_dump_opens_whole(release, on_celery):
    with restore(release, on_celery) as database:
        assert_opens_whole(on_celery, database, answers_in(release / "postgres.answers.json.gz"))


@each_release
def test_its_exports_give_the_same_verdicts(release):
    for job in answers_in(release / "sqlite.answers.json.gz")["jobs/?limit=200"]["results"]:
        [verdict] = firstfault.explain(release / "exports" / f"{job['uid']}.tar.gz")
        assert gist(msgspec.to_builtins(verdict)) == gist(job), job["name"]


# Release 0.1 stored no versions and no compressed logs, so all that it stored is redone.


def mark_as_old(database):
    """Marks each stored verdict and summary, to tell afterwards which were made anew."""
    for table, name, old, new in (
        ("savedverdict", "verdict_data", '"advice":"', '"advice":"Old. '),
        ("log", "summary_data", '"message":"', '"message":"Old. '),
        ("document", "data", '"summary":{', '"summary":{"old":"Old. ",'),
    ):
        database.execute(f"UPDATE history_{table} SET {name} = replace({name}, '{old}', '{new}')")
    database.commit()


def logs_in(database, name):
    return dict(database.execute(f"SELECT id, {name} FROM history_log WHERE length({name}) > 0").fetchall())


def assert_is_redone(app, database, *flags):
    mark_as_old(database)
    texts = logs_in(database, "text")
    app.serve(*flags)
    eventually(lambda: is_redone(database))
    assert texts
    assert {id: decompress(frame) for id, frame in logs_in(database, "compressed_text").items()} == texts
    assert logs_in(database, "text") == {}
    assert column(database, "SELECT id FROM history_log WHERE summary_data LIKE '%Old. %' AND NOT expired") == set()
    assert column(database, "SELECT id FROM history_document WHERE data LIKE '%Old. %'") == set()

    expired = column(database, "SELECT uid FROM history_job WHERE id IN (SELECT job_id FROM history_log WHERE expired)")
    for uid, said in json.loads((FIRST / "said.json").read_text()).items():
        job = app.api(f"jobs/{uid}/")
        assert gist(job) == said
        assert job["first_failure"]["advice"].startswith("Old. ") == (uid in expired)
        if uid not in expired:
            [fresh] = json.loads(app.run("explain", "--json", FIRST / f"{uid}.tar.gz").stdout)["jobs"]
            assert job["first_failure"] == fresh["first_failure"]
    return expired


def test_an_embedded_server_redoes_the_verdicts_of_0_1_and_exports_its_jobs(embedded):
    with closing(sqlite3.connect(embedded.home / "firstfault.sqlite3")) as database:
        database.executescript(gzip.decompress((FIRST / "database.sql.gz").read_bytes()).decode())
        with_expired_logs = assert_is_redone(embedded, database, "--web-only")
    assert with_expired_logs

    for uid, said in json.loads((FIRST / "said.json").read_text()).items():
        for part in ("timeline", "pods", "events", "logs", "documents"):
            embedded.api(f"jobs/{uid}/{part}/")
        embedded.run("export", uid, uid)
        for path in (embedded.folder / uid, FIRST / f"{uid}.tar.gz"):
            assert gist(msgspec.to_builtins(*firstfault.explain(path))) == said


def test_celery_redoes_the_verdicts_of_0_1_on_postgres(on_celery):
    with restore(FIRST, on_celery) as database:
        assert_is_redone(on_celery, database)


@pytest.mark.parametrize(
    "name",
    [
        *(f"diagnosis.diagnose:{name}" for name in ("diagnose", "last_evidence")),
        *(
            f"diagnosis.{name}"
            for name in ("facts", "verdict", "patience", "documents", "state", "retries", "timeline")
        ),
        *(f"diagnosis.{name}" for name in ("timeline", "failures", "incidents", "findings", "objects.schema")),
        *(f"diagnosis.kinds{name}" for name in (":KINDS", ".base:Kind", ".tally:Tally", ".tally:CannotCount")),
        *(f"diagnosis.logs.signatures:{name}" for name in ("SIGNATURES", "group")),
        "ingest.files.reading:read_each",
    ],
)
def test_a_name_that_a_release_documented_is_still_there(name):
    assert resolve_name(name)
