import time
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts import delivery
from alerts.models import Alert
from alerts.subjects import suspect_nodes as nodes
from history.fleet.models import Suspect
from history.models import Job
from tests.access.helpers import person, recorded, signed_in
from tests.alerts.scenes import add_route
from tests.fleet.scenes import DAY, healthy, incident, job, save, span, struck
from tests.pages.helpers import text_of
from tests.support.slack import Slack


@pytest.fixture
def bad_node(db):
    healthy()
    return [struck("bad", hours_ago) for hours_ago in (2, 20, 40)]


def test_a_node_is_ranked_by_what_began_on_it_and_not_by_victims_bugs_or_drains(bad_node, rows):
    for hours_ago in range(1, 6):
        struck("unlucky", hours_ago, "user_error"), struck("unlucky", hours_ago + 0.5, "drain")
    first, *rest = rows("nodes")
    assert (first["name"], first["standing"], first["strikes"], first["hours"]) == ("bad", "suspect", 3, 3)
    assert {(each["standing"], each["strikes"]) for each in rest} == {("ordinary", 0)}
    assert {"peer", "unlucky"} <= {each["name"] for each in rest}
    assert rows("nodes", since="24h")[0]["strikes"] == 2


def test_a_loop_and_the_attempts_of_a_run_are_each_one_strike(rows):
    start = time.time() - DAY
    loop = [incident(start + 2000 * n, number=n, node="looped") for n in (1, 2, 3)]
    save(*job([[span("running", start, start + 6000, "looped")]], loop, ended=start + 6000))
    for hours_ago in (1, 2, 3):
        struck("retried", hours_ago, columns={"run_id": "one-run"})
    assert [(each["strikes"], each["incidents"]) for each in rows("nodes")[:2]] == [(1, 3), (1, 3)]


def test_a_nodes_page_has_its_model_conditions_and_cordon_line(admin):
    lost = recorded("job-node-lost")
    name, since = lost.saved.verdict.first_failure.node, {"since": "2020-01-01"}
    node = admin.get(f"/api/v1/nodes/{name}/", since).json()
    assert (node["gpu_model"], node["strikes"]) == ("NVIDIA-H100-80GB-HBM3", 1)
    assert {"type": "Ready", "healthy": False} in [{k: c[k] for k in ("type", "healthy")} for c in node["conditions"]]
    text = text_of(admin.get(f"/fleet/nodes/{name}/", since))
    for said in (
        f'kubectl cordon {name} --context "${{KUBE_CONTEXT:?',
        "NVIDIA-H100",
        "Ready: Unknown",
        lost.name,
        "Counts",
    ):
        assert said in text


def test_a_shared_node_shows_nothing_of_other_namespaces(bad_node, rows):
    own = struck("bad", 5, "user_error", namespace="vision")
    nodes.review()
    member = signed_in(person("member", "vision"))
    text = text_of(member.get("/fleet/nodes/bad/"))
    assert own.name in text
    assert "flagged as suspect" in text
    assert not any(secret in text for secret in ("research", *(f"{each.name} " for each in bad_node)))
    assert [(n["name"], n["strikes"], n["hours"]) for n in rows("nodes", member)] == [("bad", 0, 1), ("peer", 0, 1)]
    for path in ("/fleet/nodes/good-1/", "/api/v1/nodes/good-1/", "/fleet/errors/gpuhardware/", "/fleet/nodes/%00/"):
        assert member.get(path).status_code == 404


def test_a_job_that_failed_first_on_a_suspect_node_says_so(bad_node, admin):
    bug, elsewhere = struck("bad", 1, "user_error"), struck("good-1", 1)
    namesake = struck("bad", 1, columns={"cluster": "staging"})
    nodes.review()
    for each, named in ((bad_node[0], ["bad"]), (bug, ["bad"]), (elsewhere, []), (namesake, [])):
        assert admin.get(f"/api/v1/jobs/{each.uid}/").json()["suspect_nodes"] == named
        text = text_of(admin.get(f"/jobs/{each.uid}/"))
        assert ("This failure began on a suspect node" in text) == bool(named)
        assert ("does not count against it" in text) == (each is bug)


def test_a_node_that_becomes_suspect_raises_one_alert(bad_node, settings):
    settings.PUBLIC_URL = settings.PUBLIC_ORIGIN = "https://firstfault.test"
    with Slack() as slack:
        old = timezone.now() - timedelta(days=9)
        route = add_route(slack.webhook(), created_at=old, kinds=["suspect_node"])
        add_route(slack.webhook(), created_at=old, kinds=["suspect_node"], namespaces=["vision"])
        add_route(slack.webhook(), kinds=["suspect_node"])
        nodes.review()
        delivery.send_due()
        struck("bad", 1)
        nodes.review()
        assert list(Alert.objects.values_list("route", "status")) == [(route.id, "sent")]
        (message,) = slack.messages
        assert message.headline == "🔧 Node bad is suspect"
        assert "kubectl cordon bad --context prod" in str(message)
        assert "https://firstfault.test/fleet/nodes/bad/?cluster=prod" in str(message)


def test_a_teams_route_is_not_told_how_many_jobs_a_suspect_node_struck(bad_node):
    old, team = timezone.now() - timedelta(days=9), Job.objects.first().namespace
    everyones, teams = (add_route("", created_at=old, namespaces=each) for each in ([], [team]))
    nodes.review()
    whole, limited = (nodes.SuspectNodeNotification(route.alerts.get(), [], old) for route in (everyones, teams))
    said = f"{whole.data()['node']['strikes']} jobs"
    assert (said in str(whole.message()), said in str(limited.message())) == (True, False)
    assert limited.data() == {"node": {"name": "bad", "strikes": None}}


def test_imports_raise_no_alert(bad_node):
    add_route("https://slack.invalid/unused", created_at=timezone.now() - timedelta(days=9))
    Job.objects.update(imported=True)
    nodes.review()
    assert (Suspect.objects.count(), Alert.objects.count()) == (1, 0)


def test_a_flag_stays_until_the_node_is_ordinary_again(bad_node):
    flagged = []
    for each in bad_node:
        nodes.review()
        flagged.append(Suspect.objects.exists())
        each.delete()
    assert flagged == [True, True, False]
