import csv
import io
import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec import Struct
from msgspec.structs import replace

from dashboard.fleet import spreadsheet
from dashboard.fleet.tables import TABLES
from diagnosis.times import moment
from history.fleet import models, writing
from history.models import Job
from tests.access.helpers import person, recorded, signed_in
from tests.fleet.scenes import DAY, HOUR, affected, incident, job, save, span, struck
from tests.fleet.test_losses import STALL
from tests.pages.helpers import text_of

EVER = {"since": "2020-01-01"}
PAGES = ["", "losses/", "evictions/", "errors/"]
KEPT = (models.NodeUsage, models.RunInterval, models.Loss, models.Strike, models.Eviction)


def restarted(ends, category="node_lost"):
    """16 GPUs ran for ten hours, restarted for one, and have run since `ends`."""
    fault = ends - HOUR
    lane = [span("running", fault - 10 * HOUR, fault, restart=0), span("backoff", fault, ends, restart=0)]
    crash = incident(fault, category, recovered=ends, victims=[affected("w1")])
    return job([[*lane, span("running", ends, None, restart=1)]] * 2, [crash])


def test_lost_hours_add_up_alike_by_cause_namespace_and_job_within_the_period(rows):
    ends = int(time.time()) - 9 * HOUR
    save(*restarted(ends))
    for by in ("cause", "namespace", "job"):
        (whole,) = rows(f"fleet/losses-by-{by}")
        assert (whole["certain"], whole["restarting"], whole["at_most"]) == (16, 16, 176)
        (part,) = rows(f"fleet/losses-by-{by}", since=moment(ends - 3 * HOUR), until=moment(ends - HOUR / 2))
        assert (part["certain"], part["at_most"]) == (8, 40)
        assert rows(f"fleet/losses-by-{by}", since="1h") == []


def test_interruptions_are_set_against_the_hours_that_jobs_of_a_size_ran(rows):
    save(*restarted(time.time() - 10 * HOUR))
    save(*restarted(time.time() - 10 * HOUR, "user_error"))
    (size,) = rows("fleet/interruptions")
    assert (size["fewest_gpus"], size["most_gpus"], size["jobs"]) == (9, 32, 2)
    assert (size["hours_between"], size["hours_between_cluster"]) == pytest.approx((20, 40), abs=0.1)


def test_each_failure_falls_in_its_own_step(rows):
    times = [struck("n", hours_ago).ended_at for hours_ago in (1, 7, 23)]
    steps = rows("fleet/failures", since="24h")
    assert [(each["start"], each["incidents"]) for each in steps] == [
        (f"{at:%Y-%m-%dT%H}:00:00Z", 1) for at in reversed(times)
    ]


def test_a_stall_grows_with_no_write_and_is_kept_when_the_job_is_deleted(rows):
    start = int(time.time()) - DAY
    stall = replace(STALL, evidence=[replace(STALL.evidence[0], at=moment(start + 20 * HOUR))])
    verdict, timeline = job([[span("running", start, None)]], findings=[stall])
    save(verdict, timeline)
    assert rows("fleet/losses-by-cause")[0]["stalled"] == pytest.approx(8 * 4, abs=0.5)
    for _ in range(2):
        save(replace(verdict, findings=[], state="deleted", ended_at=moment(start + 23 * HOUR)), timeline)
        assert rows("fleet/losses-by-cause")[0]["stalled"] == 8 * 3


def test_a_launcher_is_not_taken_to_hold_gpus(db):
    mpi = recorded("mpijob-rank-segfaults")
    assert mpi.replicas == 4
    verdict, timeline = mpi.saved.verdict, mpi.saved.timeline
    assert sorted(writing._gpus(verdict, timeline, writing._asked_gpus(mpi, timeline, {})).values()) == [0, 8, 8, 8]


def test_evictions_say_who_did_it_and_what_would_prevent_it(rows):
    recorded("job-spot-reclaim"), recorded("job-autoscaler-metaflow"), recorded("job-rank-raises")
    assert [(e["actor"], e["capacity"], e["evictions"]) for e in rows("fleet/evictions", **EVER)] == [
        ("cluster-autoscaler", "on_demand", 2),
        ("the cloud provider", "spot", 1),
    ]
    annotations = [each["annotation"] for each in rows("fleet/unprotected-jobs", **EVER)]
    assert annotations == ['cluster-autoscaler.kubernetes.io/safe-to-evict: "false"'] * 2
    struck("n", 1, "preemption", node_labels={"karpenter.sh/nodepool": "burst"}, namespace="pooled")
    assert rows("fleet/evictions", namespace="pooled")[0]["pool"] == "burst"


def test_an_error_recurs_across_jobs_and_remembers_when_it_was_first_seen(rows):
    first, _, last = (struck("n", hours_ago, "gpu_oom") for hours_ago in (24 * 50, 9, 1))
    struck("n", 1, "user_error"), struck("n", 1, "drain"), struck("n", 2, "drain")
    (error,) = rows("fleet/errors")
    assert (error["category"], error["jobs"], error["incidents"]) == ("gpu_oom", 2, 2)
    assert [error["first_at"][:19], error["last_at"][:19]] == [f"{e.ended_at:%FT%T}" for e in (first, last)]


def test_only_what_changed_is_written_and_rows_go_with_their_job(db):
    verdict, timeline = restarted(time.time() - HOUR)
    saved = save(verdict, timeline)
    assert all(model.objects.exists() for model in KEPT)
    with CaptureQueriesContext(connection) as queries:
        writing.on_verdict(saved, verdict, verdict)
    assert [each["sql"].split()[0] for each in queries] == ["SELECT"]
    save(replace(verdict, incidents=[]), timeline)
    assert not models.Strike.objects.exists()
    save(verdict, timeline).delete()
    assert not any(model.objects.exists() for model in KEPT)


def test_every_table_and_page_keeps_to_the_viewers_namespaces(admin, rows):
    recorded("job-autoscaler-metaflow"), struck("n", 1), struck("n", 2, unrecognised=True)
    outsider = signed_in(person("outsider", "other"))
    for table in TABLES:
        route = table if table == "nodes" else f"fleet/{table}"
        assert rows(route, outsider, **EVER) == rows(route, namespace="other", **EVER) == []
        lines = [len(c.get(f"/api/v1/fleet/csv/{table}/", EVER).text.splitlines()) for c in (outsider, admin)]
        assert lines == [1, 1 + len(rows(route, **EVER))] != [1, 1]
    for path in PAGES:
        assert "in this period" in text_of(outsider.get(f"/fleet/{path}", EVER))
        assert "<table" in admin.get(f"/fleet/{path}", EVER).text


def test_a_list_is_paged_to_its_end(admin):
    for hours_ago in range(1, 6):
        struck("n", hours_ago)
    url, names = "/api/v1/fleet/losses-by-job/?limit=2", []
    while url:
        page = admin.get(url).json()
        url, names = page["next"], names + [each["name"] for each in page["results"]]
    assert sorted(names) == sorted(Job.objects.values_list("name", flat=True))
    assert admin.get("/api/v1/nodes/?cursor=-1").json()["error"]["parameter"] == "cursor"


@pytest.mark.parametrize("query", ["since=yesterday", "since=1d&until=2d", "since=9000-01-01", "namespace=%00"])
def test_a_wrong_period_or_place_is_refused_by_name(admin, query):
    name = query.partition("=")[0]
    assert admin.get(f"/api/v1/nodes/?{query}").json()["error"]["parameter"] == name
    page = admin.get(f"/fleet/losses/?{query}")
    assert (page.status_code, f"Cannot filter by {name}" in page.text) == (400, True)


@pytest.mark.parametrize("query", ["since=1m", "since=1970-01-01", "until=1970-01-01", "until=9000-01-01"])
def test_the_shortest_and_longest_periods_can_be_drawn(admin, query):
    struck("n", 0.01)
    assert admin.get(f"/fleet/losses/?{query}").status_code == 200


def test_an_error_message_stays_text_in_pages_and_csv(admin):
    message = '=HYPERLINK("http://x")<img src=x>'
    struck("n", 1, message=message), struck("n", 2, message=message)
    for path in ("errors/", "errors/gpuhardware/", "nodes/n/"):
        response = admin.get(f"/fleet/{path}")
        assert message in text_of(response)
        assert "<img src=x" not in response.text
    (row,) = csv.DictReader(io.StringIO(admin.get("/api/v1/fleet/csv/errors/").content.decode("utf-8-sig")))
    assert (row["message"], row["jobs"]) == (f"'{message}", "2")


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((each, f"'{each}") for each in ("+1", "-1", "@x", " =1", "＝1", "007", "1e5", "dec-1", "TRUE")),
        *((each, each) for each in ("marketing", "decoder", 'a,"b"', "é")),
        ("\t=1", "' =1"),
        ("a\r\n=1", "a =1"),
        ("a;=1", "a;'=1"),
    ],
)
def test_a_cell_is_never_a_formula_a_number_or_a_date(text, cell):
    class Row(Struct):
        text: str

    assert list(csv.reader(io.StringIO(spreadsheet.write(Row, [Row(text)]).decode("utf-8-sig"))))[1:] == [[cell]]
