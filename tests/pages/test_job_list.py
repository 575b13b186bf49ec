import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.live import versions
from history.models import Job
from ingest.models import Shard
from tests.pages import scenes
from tests.pages.helpers import imported, recorded, text_of


def names(client, query=""):
    return [row.job.name for row in client.get(f"/?{query}").context["rows"]]


@pytest.fixture
def jobs(db, tmp_path):
    imported(scenes.crash(tmp_path, "alpha", words="ada"))
    imported(scenes.crash(tmp_path, "beta", replicas=5, lasts=86400, error="RuntimeError: CUDA out of memory"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("q=ALPH", ["alpha"]),
        ("q=shard+valueerror", ["alpha"]),
        ("q=beta-4", ["beta"]),  # a victim's pod
        ("q=node-4", ["beta"]),
        ("q=%25", []),
        ("owner=ada", ["alpha"]),
        ("category=gpu_oom", ["beta"]),
        ("state=running&state=failed&sort=name", ["alpha", "beta"]),
        ("state=&blame=cluster", []),
        ("since=2026-03-02T12:00Z", ["beta"]),
        ("until=2026-03-01", []),
        ("since=1h", []),
        ("sort=gpus&page=nonsense", ["beta", "alpha"]),
    ],
)
def test_the_url_narrows_and_orders_the_list(admin, jobs, query, expected):
    assert names(admin, query) == expected


@pytest.mark.parametrize("query", ["state=asleep", "since=yesterday", "until=9999-12-31T23:59-23:00", "q=%00"])
def test_a_bad_filter_is_named_and_matches_nothing(admin, jobs, query):
    assert f"Cannot filter by {query.partition('=')[0]}:" in text_of(admin.get(f"/?{query}"))
    assert names(admin, query) == []


def test_my_jobs_are_matched_by_the_first_part_of_an_email_address(member, jobs):
    assert names(member("research", "u-1", "Ada@example.com"), "mine=true") == ["alpha"]


def test_a_loop_comes_before_a_failure_and_a_success(admin):
    healthy, failed, loop = map(recorded, ["job-healthy", "job-rank-raises", "pytorch-exitcode-loop"])
    response = admin.get("/")
    order = [row.job for row in response.context["rows"]]
    assert order[0] == loop
    assert set(order[1:]) == {healthy, failed}
    assert "Endless loop" in text_of(response)


def test_nothing_of_another_namespace_shows_in_rows_counts_or_menus(member, jobs):
    own, other = recorded("job-healthy"), recorded("job-image-pull")
    Job.objects.filter(id=other.id).update(owner="someone-else")
    client = member(own.namespace)
    page = text_of(client.get("/?namespace=&owner="))
    assert "All 1Needs attention 0" in page
    assert not any(word in page for word in ("alpha", "ada", other.namespace + " ", "someone-else"))
    assert names(client, "q=node-0") == []


def test_more_rows_need_no_more_queries(admin, tmp_path):
    def queries():
        with CaptureQueriesContext(connection) as made:
            admin.get("/")
        return len(made)

    imported(scenes.crash(tmp_path, "one"))
    few = queries()
    for number in range(5):
        imported(scenes.crash(tmp_path, f"more-{number}"))
    assert queries() == few


def test_the_lists_version_shows_a_change_that_committed_late(jobs):
    before = versions.of_list(Job.objects.all())
    Job.objects.filter(name="alpha").update(version=99)  # not the newest row
    assert versions.of_list(Job.objects.all()) != before


def test_a_first_start_says_what_is_watched_and_every_page_says_when_that_stops(admin):
    assert "No cluster is being watched" in text_of(admin.get("/"))
    Shard.objects.create(name="prod", cluster="prod", namespaces=["research"], problem="The token has expired.")
    assert "prod, namespace research" in text_of(admin.get("/"))
    job = recorded("job-healthy")
    for path in ("/", "/status/", "/tokens/", f"/jobs/{job.uid}/"):
        assert '<p class="banner" id="stale"><strong>' in admin.get(path).content.decode()
        assert "prod: The token has expired." in text_of(admin.get(path))


def test_the_demo_is_marked_even_before_signing_in(client, db, settings):
    settings.DEMO = True
    assert "Demo." in text_of(client.get("/sign-in/"))
