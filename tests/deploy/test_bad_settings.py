"""A setting that makes no sense stops every process at its start, with one line that names it."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.deploy.containers import CHECKOUT
from tests.deploy.test_settings import DECLARED
from tests.support.processes import free_port
from tests.support.product import SCRIPTS

SECRET = "hunter2"
MOST = {
    "FIRSTFAULT_KEEP_LOGS_DAYS": 36_500,
    "FIRSTFAULT_KEEP_JOBS_DAYS": 36_500,
    "FIRSTFAULT_LOG_STREAMS": 1024,
    "FIRSTFAULT_LOG_REQUESTS": 256,
    "FIRSTFAULT_PENDING_SECONDS": 31_536_000,
    "FIRSTFAULT_PROGRESS_SECONDS": 86_400,
    "FIRSTFAULT_STALLED_SECONDS": 31_536_000,
    "FIRSTFAULT_API_REQUESTS_PER_MINUTE": 1_000_000,
    "FIRSTFAULT_SESSION_HOURS": 8760,
}
URLS = ["host", f"https://me:{SECRET}@host", "https://host:99999", "https://[:::]", "https://host/a/../b"]
BAD = {name: [str(most + 1), "-1", "1.5", "nan", "inf", "1_0", SECRET, "9" * 5000] for name, most in MOST.items()} | {
    "FIRSTFAULT_HOME": [f"{__file__}/data", "~no-such-user/data"],
    "DATABASE_URL": [
        *(f"postgres://me:{start}{mark}{SECRET}@db/name" for start in (SECRET, "12", "") for mark in "/?#"),
        f"mysql://me:{SECRET}@db/name",
        f"postgres://me:{SECRET}/name",
        f"postgres://me:{SECRET}@db:99999/name",
        f"postgres://me:{SECRET}@db",
        f"postgres://me:{SECRET}@db/{'n' * 64}",
        f"postgres://me:{SECRET}@db/name?ssl=true",
        f"postgres://me:{SECRET}@db/name?conn_max_age=60",
    ],
    "REDIS_URL": [
        *(f"redis://:{start}{mark}{SECRET}@cache/0" for start in (SECRET, "12", "") for mark in "/?#"),
        f"http://:{SECRET}@cache",
        f"redis://:{SECRET}",
        f"redis://:{SECRET}@/0",
        f"redis://:{SECRET}@cache/first",
        f"redis://:{SECRET}@cache/0?tls=true",
        f"redis://:{SECRET}@cache/0?socket_timeout=long",
        f"redis://:{SECRET}@cache/0?decode_responses=true",
        f"redis://:{SECRET}@cache/0?encoding=utf-16",
        f"redis://:{SECRET}@cache/0?ssl_ca_certs=/ca.pem",
        f"rediss://:{SECRET}@cache/0?ssl_cert_reqs=perhaps",
        f"rediss://:{SECRET}@cache/0?ssl_validate_ocsp=true",  # Channels' client lacks it
    ],
    "FIRSTFAULT_CLUSTER_NAME": ["prod#2", "two\nlines", "caf\udce9"],
    "FIRSTFAULT_TRACK_JOBS": ["some"],
    "FIRSTFAULT_OWNER_KEYS": ["owner=me", "[owner]"],
    "FIRSTFAULT_URL": URLS,
    "FIRSTFAULT_ALLOWED_HOSTS": ["https://host", "host:8000", "*.example.com"],
    "FIRSTFAULT_PROMETHEUS_LABELS": ["prod", 'a"b=c', "cluster="],
    "FIRSTFAULT_DEMO": ["maybe", "ture", "2", SECRET],
    "FIRSTFAULT_OIDC_ISSUER": URLS,
    "FIRSTFAULT_OIDC_CLIENT_ID": ["without-an-issuer"],
    "FIRSTFAULT_OIDC_SCOPES": ['"openid email"'],
    "FIRSTFAULT_LOG_FORMAT": ["xml"],
    "FIRSTFAULT_LOG_LEVEL": ["loud", SECRET, "$FIRSTFAULT_LOG_LEVEL"],
}
# These are checked once Django is set up.
BAD_LATER = {
    "FIRSTFAULT_NAMESPACES": ["Research"],
    "FIRSTFAULT_CLUSTERS": ["[{name: us, namespaces: [Research]}]"],
    "FIRSTFAULT_ERROR_LOCATIONS": [f"s3://sound ftp://me:{SECRET}@x", "Research=s3://bucket"],
    "FIRSTFAULT_PROMETHEUS_URL": [f"https://me:{SECRET}/x@host"],
    "FIRSTFAULT_LINKS": ["{"],
    "FIRSTFAULT_SITE": ["{"],
    "SLACK_WEBHOOK_URL": [SECRET],
    "FIRSTFAULT_ROUTES": [f"[{{name: ml, type: slack, url: {SECRET}}}]"],
    "FIRSTFAULT_SLACK_IDS": ["ada: nobody"],
}
# Any text may be right for these. A kubeconfig may be mended while we run, so the watch reports it and tries again.
FREE = {"KUBECONFIG", "FIRSTFAULT_CONTEXT", "FIRSTFAULT_LISTEN_HOST", "FIRSTFAULT_SECRET_KEY"}
FREE |= {"FIRSTFAULT_OIDC_CLIENT_SECRET", "FIRSTFAULT_OIDC_GROUPS_CLAIM", "FIRSTFAULT_OIDC_ADMIN_GROUP"}
FREE |= {"FIRSTFAULT_PROMETHEUS_TOKEN", "FIRSTFAULT_PROMETHEUS_CA"}  # read at each use, and reported by the status page


def cases(table):
    return [pytest.param(name, value, id=f"{name}-{n}") for name in table for n, value in enumerate(table[name])]


def assert_names_it_alone(message, name):
    assert name in message
    assert SECRET not in message
    assert len(message.splitlines()) == 1, message


def assert_refuses(product, command, name, value):
    closed = f"127.0.0.1:{free_port()}"
    app = product(**{"DATABASE_URL": f"postgres://{closed}/name", "REDIS_URL": f"redis://{closed}", name: value})
    script, *arguments = command.split()
    done = subprocess.run(
        [SCRIPTS / script, *arguments], cwd=app.folder, env=app.env, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert_names_it_alone(done.stdout + done.stderr, name)


def test_every_setting_is_tried():
    assert {*BAD, *BAD_LATER, *FREE} == set(DECLARED)


@pytest.mark.parametrize(("name", "value"), cases(BAD))
def test_a_bad_value_is_refused_as_it_is_read(read, name, value):
    with pytest.raises(ImproperlyConfigured) as raised:
        read(**{name: value})
    assert_names_it_alone(str(raised.value), name)


@pytest.mark.parametrize(("name", "value"), cases(BAD_LATER))
def test_a_web_server_refuses_even_what_only_workers_use(product, name, value):
    assert_refuses(product, "firstfault serve --web-only --port 0", name, value)


@pytest.mark.parametrize("role", ["worker", "beat"])
@pytest.mark.parametrize(
    ("name", "value"), [("SLACK_WEBHOOK_URL", SECRET), ("REDIS_URL", f"redis://:{SECRET}/x@127.0.0.1/0")]
)
def test_celery_refuses_the_same(product, role, name, value):
    assert_refuses(product, f"celery -A firstfault {role}", name, value)


def test_a_secret_given_in_place_of_its_file_is_not_repeated(read):
    with pytest.raises(ImproperlyConfigured) as raised:
        read(FIRSTFAULT_SECRET_KEY_FILE=SECRET)
    assert_names_it_alone(str(raised.value), "FIRSTFAULT_SECRET_KEY_FILE")


def test_the_largest_numbers_are_stated_and_accepted(read):
    page = (CHECKOUT / "docs/reference/settings.md").read_text().splitlines()
    for name, most in MOST.items():
        assert f" to {most:,} |" in next(line for line in page if line.startswith(f"| `{name}`"))
    assert datetime.now(UTC) - timedelta(days=read(**MOST)["KEEP_JOBS_DAYS"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgresql://me:a%2Fb@[::1]:5432/name?sslmode=verify-full&sslrootcert=/ca.pem"),
        ("DATABASE_URL", "postgres://me@server:p@ss@db/name"),
        ("DATABASE_URL", "postgres://me@one:5432,two:5432/name?target_session_attrs=read-write"),
        ("DATABASE_URL", "postgres:///name?host=/run/postgresql"),
        ("DATABASE_URL", "postgres://me:pw@//cloudsql/project:region:instance/name"),
        ("REDIS_URL", "rediss://me:a%2Fb@cache:6380/2?ssl_cert_reqs=required&ssl_ca_certs=/ca.pem"),
        ("REDIS_URL", "redis://cache/"),
        ("REDIS_URL", "redis://cache/0?encoding=UTF-8"),
        ("FIRSTFAULT_ALLOWED_HOSTS", "*, .example.com My_Service 192.0.2.7 [2001:db8::1]"),
        ("FIRSTFAULT_CLUSTER_NAME", "arn:aws:eks:us-east-1:1:cluster/prod"),
        ("FIRSTFAULT_OWNER_KEYS", "example.com/created_by Owner"),
        ("FIRSTFAULT_OIDC_SCOPES", "openid api://app/.default"),
        ("FIRSTFAULT_URL", "https://[2001:db8::1]:8443/.tools/v1.2"),
    ],
)
def test_an_unusual_value_that_works_is_accepted(read, name, value):
    read(**{name: value})
