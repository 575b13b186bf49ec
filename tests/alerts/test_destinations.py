"""JSON webhooks, PagerDuty and Apprise, against servers that hold each service's limits."""

import json

import pytest
from msgspec.structs import replace

from alerts import delivery, destinations, routes
from alerts.destinations import slack as slack_module
from alerts.models import Alert, Mute, Route, subject_of
from alerts.subjects import clusters, open_pages
from diagnosis.times import moment
from history import verdicts
from tests.access.helpers import token_client
from tests.alerts.scenes import Scene, failure, finding, player
from tests.alerts.test_messages import HOSTILE
from tests.support.receivers import signing_secret

MINUTE, HOUR = 60, 3600
GPU = failure("train-1", "gpu_hardware", "GPU 5 fell off the bus")
EVERY = ["slack", "webhook", "pagerduty", "teams", "mail"]
pytestmark = pytest.mark.filterwarnings("ignore:Unverified HTTPS")


def health():
    return routes.health(routes.current()[0])


@pytest.mark.parametrize("name", EVERY)
def test_each_is_tried_again_until_it_is_well_and_its_secrets_stay_out_of_sight(name, request, configure, clock, capfd):
    configure(receiver := request.getfixturevalue(name))
    for _ in range(2):
        receiver.answer(451 if name == "mail" else 503, "Cannot POST /hush")
    Scene().fail()
    clock.run(13)
    assert health().state == "retrying"
    seen = capfd.readouterr().err + str([*Route.objects.values(), *Alert.objects.values()])
    clock.run(MINUTE)

    assert (len(receiver.requests), len(receiver.messages), health().state) == (3, 1, "on")
    assert "train failed" in str(receiver.messages[0]["subject"] if name == "mail" else receiver.messages[0])
    assert not any(secret in seen for secret in ("hush", receiver.host, receiver.entry().get("secret", "hush")))


def test_a_malformed_answer_does_not_bring_an_apprise_url_into_the_log(teams, configure, clock, caplog):
    configure(teams)
    teams.answer(400, "", {"Bad Header": "x"})
    Scene().fail()
    clock.run(15)

    assert ("answered 400" in caplog.text, "hush" in caplog.text) == (True, False)


@pytest.mark.parametrize("name", EVERY[1:])
@pytest.mark.parametrize(
    "text", [f"{HOSTILE} @everyone <at>ada</at> [a](b)\r\nBcc: x" * 300, "💥" * 5000], ids=range(2)
)
def test_each_takes_any_text_from_the_cluster_and_lets_it_mention_nobody(name, text, request, configure, clock):
    configure(receiver := request.getfixturevalue(name))
    stuck = replace(finding("stalled"), message=text, advice=text, fix=text)
    Scene(text, cluster=text[:200], owner=text).crash(failure(text, "node_lost", text, node=text), findings=[stuck])
    clock.run(15)

    (message,) = receiver.messages
    if name == "mail":
        assert message["bcc"] is None
        message = message.get_body().get_content()
    if name in ("teams", "mail"):
        assert not any(markup in str(message) for markup in ("@everyone", "<at>", "<!channel", "](b)", "entities"))
        assert "See the evidence" in str(message)


@pytest.mark.parametrize("name", EVERY)
def test_each_takes_a_test_and_news_of_a_cluster(name, request, configure, clock):
    route = configure(receiver := request.getfixturevalue(name))
    assert delivery.send_test(route).problem == ""
    for problem in ("The token has expired.", ""):
        clusters.report({"prod": problem})
        clock.run(5 * MINUTE)

    assert len(receiver.messages) == 3


class TestAWebhook:
    def test_it_gets_the_job_as_the_api_gives_it(self, configure, webhook, clock):
        configure(webhook)
        playing = player("pytorch-one-crash-spends-backoff", clock.now.timestamp() + 1)
        clock.now = moment(playing.ends)
        playing.play(playing.ends)
        verdicts.refresh_due()
        clock.run(MINUTE)

        body = webhook.messages[-1]
        assert (body["type"], body["job"]["first_failure"]["rank"], body["resolves"]) == ("failed", 2, False)
        assert body["job"] == token_client().get(f"/api/v1/jobs/{body['job']['uid']}/").json()

    def test_a_retry_keeps_its_id_unless_it_names_another_culprit(self, configure, webhook, clock):
        configure(webhook)
        for status in (500, 404):
            webhook.answer(status)
        scene = Scene().fail()
        clock.run(13)
        scene.revise(first_failure=GPU)
        Scene("other").fail()
        clock.run(MINUTE)

        first, retry, revised, other = (headers["webhook-id"] for headers in webhook.headers)
        assert first == retry
        assert len({first, revised, other}) == 3

    def test_a_wrong_secret_loses_nothing_and_two_sign_together(self, configure, webhook, clock, settings):
        configure(webhook, secret=(old := signing_secret()))
        Scene().fail()
        clock.run(MINUTE)
        assert (webhook.messages, health()) == ([], ("failing", "The webhook answered 400."))

        settings.ROUTES = settings.ROUTES.replace(old, f"{old} {webhook.secret}")
        delivery.send_due()
        assert len(webhook.messages) == 1

    @pytest.mark.parametrize(
        ("status", "state", "left"),
        [(200, "on", "sent"), (307, "disabled", "pending"), (410, "disabled", "pending"), (413, "failing", "failed")],
    )
    def test_its_answers(self, status, state, left, configure, webhook, clock):
        configure(webhook)
        webhook.answer(status, "<html>", {"Location": f"{webhook.url}/elsewhere"})
        Scene().fail()
        clock.run(MINUTE)

        assert (len(webhook.requests), health().state, Alert.objects.get().status) == (1, state, left)

    def test_it_gets_each_job_and_no_digest(self, configure, webhook, clock):
        configure(webhook)
        uids = {Scene(f"job-{number}").fail(GPU).job.uid for number in range(9)}
        clock.run(MINUTE)

        assert {body["job"]["uid"] for body in webhook.messages} == uids


class TestPagerDuty:
    def settle(self, clock, seconds=MINUTE):
        for _ in range(2):
            clock.run(seconds)
            open_pages.review()
        clock.run(2)

    def test_a_page_says_what_failed_and_stays_open_for_a_person(self, configure, pagerduty, clock):
        configure(pagerduty)
        job = Scene().fail(GPU).job
        self.settle(clock, HOUR)

        (event,) = pagerduty.open.values()
        payload = event["payload"]
        assert payload["summary"] == "train failed: GPU 5 fell off the bus"
        assert [payload[key] for key in ("severity", "source", "class")] == ["critical", "prod", "gpu_hardware"]
        assert "train-1 failed first, on gpu-7" in payload["custom_details"]["message"]
        assert job.uid in event["links"][0]["href"]

    def test_a_job_triggers_and_resolves_under_one_key_even_if_recoveries_are_not_chosen(
        self, configure, pagerduty, clock
    ):
        configure(pagerduty, kinds=["incident", "backoff"])
        scene, other = Scene().crash(GPU), Scene("other").crash()
        clock.run(MINUTE)
        scene.say(findings=[finding("backoff_nearly_spent", "warning")]).restart()
        self.settle(clock)
        assert len(pagerduty.open) == 2  # it has yet to prove itself
        self.settle(clock, HOUR)

        assert pagerduty.actions == ["trigger"] * 3 + ["resolve"]
        assert [event["payload"]["component"] for event in pagerduty.open.values()] == [other.job.name]

    @pytest.mark.parametrize("ending", ["deleted", "muted and succeeded", "withdrawn"])
    def test_a_page_is_resolved_once_however_it_ends(self, ending, configure, pagerduty, clock):
        configure(pagerduty)
        scene = Scene().crash()
        clock.run(MINUTE)
        if "muted" in ending:
            Mute.objects.create(subject=subject_of(scene.job), job=scene.job, by="ada")
        scene.say(**{"incidents": [], "state": "running"} if ending == "withdrawn" else {"state": ending.split()[-1]})
        self.settle(clock, HOUR)

        assert (pagerduty.actions, pagerduty.open) == (["trigger", "resolve"], {})

    def test_a_repeat_that_is_held_back_does_not_keep_a_deleted_jobs_page_open(self, configure, pagerduty, clock):
        configure(pagerduty)
        scene = Scene()
        for _ in range(2):
            scene.crash()
            clock.run(MINUTE)
        scene.say(state="deleted")
        self.settle(clock)

        assert pagerduty.actions == ["trigger", "resolve"]

    def test_a_try_that_may_have_arrived_is_resolved_too(self, configure, pagerduty, clock):
        configure(pagerduty)
        pagerduty.answer(504)
        scene = Scene().crash()
        clock.run(11)
        scene.say(state="succeeded")
        self.settle(clock)

        assert pagerduty.actions == ["resolve"]

    def test_a_test_resolves_itself(self, configure, pagerduty, clock):
        delivery.send_test(configure(pagerduty))
        self.settle(clock)

        assert (pagerduty.actions, pagerduty.open) == (["trigger", "resolve"], {})

    def test_a_correction_is_as_grave_as_what_it_corrects(self, configure, pagerduty, clock):
        configure(pagerduty)
        scene = Scene().fail()
        clock.run(MINUTE)
        scene.revise(first_failure=GPU)
        clock.run(MINUTE)

        assert [event["payload"]["severity"] for event in pagerduty.messages] == ["critical"] * 2
        assert len(pagerduty.open) == 1

    def test_an_unknown_key_disables_the_route_until_it_is_replaced(self, configure, pagerduty, clock, settings):
        configure(pagerduty, secret="0" * 32)
        Scene().fail()
        clock.run(MINUTE)
        assert (len(pagerduty.requests), health().state) == (1, "disabled")

        url = f"{pagerduty.url}/integration/{pagerduty.key}/enqueue"
        settings.ROUTES = json.dumps([{"name": "route-0", "type": "pagerduty", "url": url}])
        clock.run(2)
        assert pagerduty.actions == ["trigger"]

    def test_it_waits_when_throttled_and_passes_over_an_event_that_is_refused(self, configure, pagerduty, clock):
        configure(pagerduty)
        pagerduty.answer(429, "", {"Retry-After": "30"})
        pagerduty.answer(400, '{"status": "invalid event"}')
        Scene("refused").fail(), Scene("fine").fail()
        clock.run(35)
        assert len(pagerduty.requests) == 1
        clock.run(10)

        assert [event["payload"]["component"] for event in pagerduty.messages] == ["fine"]


class TestApprise:
    def test_a_letter_has_the_verdict_and_the_whole_fix(self, configure, mail, clock):
        configure(mail)
        fix = "spec:\n  backoffLimit: 9"
        Scene().crash(GPU, findings=[replace(finding("backoff_nearly_spent", "warning"), fix=fix)])
        clock.run(15)

        (letter,) = mail.messages
        text = letter.get_body(["plain"]).get_content().replace("\r", "")
        assert letter["subject"] == "🟠 train has nearly spent its backoff"
        assert all(words in text for words in ("train-1 failed first", fix, "https://firstfault.test/jobs/"))

    def test_a_fix_that_would_be_changed_is_left_out(self, configure, teams, clock):
        configure(teams)
        Scene().say().say(findings=[replace(finding("stalled"), fix="image: a@sha256:1")])
        clock.run(15)

        assert "sha256" not in str(teams.messages)
        assert "Copy it from" in str(teams.messages)

    def test_a_card_that_is_refused_does_not_hold_up_the_next(self, configure, teams, clock):
        configure(teams)
        teams.answer(413)
        Scene("refused").fail(), Scene("fine").fail()
        clock.run(15)

        assert "answered 413" in Alert.objects.get(status="failed").note
        assert "fine failed" in str(teams.messages)

    def test_a_redirect_is_not_followed(self, configure, teams, webhook, clock):
        configure(teams)
        teams.answer(307, "", {"Location": webhook.url})
        Scene().fail()
        clock.run(11)

        assert (len(teams.requests), webhook.requests) == (1, [])


def test_a_destination_may_extend_another(monkeypatch):
    class LikeSlack(slack_module.Slack):
        TYPE = "like-slack"

    monkeypatch.setattr(slack_module, "LikeSlack", LikeSlack, raising=False)
    found = destinations.by_type.__wrapped__()
    assert (type(found["like-slack"]), type(found["slack"])) == (LikeSlack, slack_module.Slack)
