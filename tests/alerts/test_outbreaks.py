"""An outbreak is one alert in place of its jobs' own, and one when it is over."""

import contextlib
import itertools
import json

import pytest

from alerts import preview
from alerts.models import Alert
from alerts.subjects import open_pages, outbreaks
from history.outbreaks import regrouping
from tests.alerts.scenes import add_route, headlines
from tests.outbreaks.scenes import BUG, HUB_DOWN, OTHER_BUG, FailedJob, fail, settle
from tests.outbreaks.test_upkeep import HUB_OUTAGE
from tests.support import manifests
from tests.support.importing import import_paths
from tests.support.kube import Kube
from tests.support.kubelet import Kubelet
from tests.support.waiting import eventually

MINUTE = 60


def later(clock, seconds):
    clock.run(seconds)
    outbreaks.review()
    open_pages.review()
    clock.run(30)


def test_it_is_told_once_and_once_more_when_it_is_over(clock, slack, route):
    fail(HUB_DOWN, *"abcd")
    later(clock, 5 * MINUTE)
    fail(HUB_DOWN, "e")
    later(clock, 18 * MINUTE)
    assert headlines(slack) == ["Outbreak: hub.example failed 4 jobs"]
    later(clock, 2 * MINUTE)
    later(clock, 60 * MINUTE)
    assert headlines(slack)[1:] == ["Outbreak over: hub.example failed 5 jobs"]
    assert "Its jobs now: 5 failed." in slack.messages[1].text
    assert Alert.objects.filter(kind="failed", note=outbreaks.REPLACED_BY_OUTBREAK).count() == 5


def test_a_page_opens_and_resolves_under_one_key(clock, configure, pagerduty, webhook):
    configure(pagerduty, blame=["cluster", "outside"])
    configure(webhook)
    jobs = fail(HUB_DOWN, *"abc")
    later(clock, MINUTE)
    assert (pagerduty.actions, len(pagerduty.open)) == (["trigger"], 1)
    later(clock, 20 * MINUTE)
    assert (pagerduty.actions, pagerduty.open) == (["trigger", "resolve"], {})
    assert [(each["type"], each["resolves"]) for each in webhook.messages] == [
        ("outbreak", False),
        ("outbreak_over", True),
    ]
    assert webhook.messages[0]["outbreak"]["job_count"] == 3
    assert set(webhook.messages[0]["job_uids"]) == {job.uid for job in jobs}


@pytest.mark.parametrize(("blame", "told"), [("cluster", 1), ("job", 1), ("open", 1), ("outside", 0)])
def test_an_error_that_teams_share_goes_to_all_who_may_be_at_fault(clock, configure, webhook, blame, told):
    configure(webhook, blame=blame)
    fail(BUG, *"abcd")
    later(clock, MINUTE)
    assert [each["type"] for each in webhook.messages] == ["outbreak"] * told


def test_a_route_that_takes_no_outbreaks_gets_each_job(clock, configure, webhook):
    configure(webhook, kinds=["failed"])
    fail(HUB_DOWN, *"abc")
    later(clock, MINUTE)
    assert [each["type"] for each in webhook.messages] == ["failed"] * 3


def test_a_route_for_some_namespaces_hears_of_no_others(clock, configure, webhook):
    configure(webhook, namespaces="three")
    configure(webhook, namespaces="two", url=f"{webhook.url}/two")
    fail(HUB_DOWN, "three", "three", "three", "two", "two", "secret", "secret")
    later(clock, 15 * MINUTE)
    fail(HUB_DOWN, "secret")
    later(clock, 6 * MINUTE)
    told = sorted((each["type"], each.get("outbreak", {}).get("job_count")) for each in webhook.messages)
    assert told == [("failed", None), ("failed", None), ("outbreak", 3), ("outbreak_over", 3)]
    assert "secret" not in json.dumps(webhook.messages)


def test_one_that_flares_up_is_told_again(clock, slack):
    add_route(slack.webhook(), namespaces=["ours"])
    fail(HUB_DOWN, *["ours"] * 3)
    later(clock, 15 * MINUTE)
    fail(HUB_DOWN, "theirs")
    later(clock, 6 * MINUTE)
    fail(HUB_DOWN, "ours")
    later(clock, MINUTE)
    assert [each.partition(":")[0] for each in headlines(slack)] == ["Outbreak", "Outbreak over", "Outbreak"]


def test_a_job_that_leaves_it_gets_its_own_alert(clock, slack, route):
    [job, *_] = fail(HUB_DOWN, *"abcd")
    later(clock, MINUTE)
    job.logged(OTHER_BUG)
    settle()
    later(clock, MINUTE)
    later(clock, MINUTE)
    assert headlines(slack) == ["Outbreak: hub.example failed 4 jobs", f"{job.name} failed"]


def test_a_withdrawn_outbreak_gives_way_to_its_jobs(clock, configure, pagerduty):
    configure(pagerduty)
    jobs = fail(HUB_DOWN, *"abc")
    later(clock, MINUTE)
    jobs[0].logged(OTHER_BUG)
    settle()
    later(clock, MINUTE)
    assert {page["payload"]["component"] for page in pagerduty.open.values()} == {job.name for job in jobs}


def test_a_jobs_alert_waits_until_its_failure_has_been_compared(clock, slack, route):
    for namespace in "abc":
        FailedJob(HUB_DOWN, namespace)
    clock.run(30)
    regrouping.run_once()
    clock.run(30)
    assert headlines(slack) == ["Outbreak: hub.example failed 3 jobs"]


def test_imports_and_what_came_before_the_route_alert_nobody(clock, slack, route):
    fail(HUB_DOWN, *"abc", ago=5 * MINUTE)
    clock.now = import_paths([HUB_OUTAGE], "then")[0].ended_at
    route.created_at = clock.now.replace(hour=0)
    route.save()
    import_paths([HUB_OUTAGE], "files")
    later(clock, MINUTE)
    assert not Alert.objects.exists()


def test_the_preview_has_the_outbreak_in_place_of_its_jobs(clock, route):
    fail(HUB_DOWN, *"abc")
    fail(BUG, "d")
    assert sorted(preview.of(route).kinds) == [("Job failed", 1), ("Outbreak", 1)]


@pytest.fixture
def teams(cluster, kubelet):
    """A kubelet for each of three namespaces."""
    with contextlib.ExitStack() as stack:
        others = [Kubelet(stack.enter_context(Kube.in_new_namespace(cluster))) for _ in range(2)]
        for each in others:
            stack.callback(each.logs.close)
        yield [kubelet, *others]


@pytest.mark.parametrize("way", ["embedded", "celery"])
def test_thirty_jobs_in_an_outage_and_one_with_a_bug(way, request, cluster, teams, product, pagerduty, slack):
    """One page to the platform's route, and one message to the owner of the bug."""
    configured = [
        {"name": "platform", "blame": ["cluster", "outside"]} | pagerduty.entry(),
        {"name": "owners", "blame": ["job"]} | slack.entry(),
    ]
    stack = request.getfixturevalue("stack_env") if way == "celery" else {}
    app = product(FIRSTFAULT_ROUTES=json.dumps(configured), FIRSTFAULT_SLACK_IDS="ada: U0123ADA99", **stack)
    app.serve("--kubeconfig", cluster.kubeconfig, *(f"--namespace={each.kube.namespace}" for each in teams))
    owners = dict(zip([*(f"person-{number}" for number in range(30)), "ada"], itertools.cycle(teams), strict=False))
    jobs = {
        owner: team.kube.create(manifests.job(f"of-{owner}", 1, backoffLimit=0, labels={"owner": owner}))
        for owner, team in owners.items()
    }
    pods = {owner: team.run(team.kube.pods(jobs[owner], 1)[0]) for owner, team in owners.items()}
    eventually(lambda: len(app.api("jobs/?state=running")["results"]) == 31)
    for owner, team in owners.items():
        team.write(pods[owner], *(BUG if owner == "ada" else HUB_DOWN).splitlines())
        team.exit(pods[owner])

    def all_are_settled():
        alerts = [each for each in app.api("alerts/?limit=200")["results"] if each["kind"] in ("failed", "outbreak")]
        return len(alerts) >= 2 * 31 + 1 and all(each["status"] != "pending" for each in alerts)

    eventually(all_are_settled)
    [page], [message] = pagerduty.messages, slack.messages
    assert page["payload"]["summary"].startswith("Outbreak: hub.example failed")
    assert (headlines(slack), "<@U0123ADA99>" in message.text) == (["of-ada failed"], True)
    assert [each["job_count"] for each in app.api("outbreaks/")["results"]] == [30]
