import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import connection, transaction

from alerts import delivery, outbox, routes
from alerts.destinations import http as client
from alerts.models import Alert, Route
from alerts.subjects import job_messages
from tests.alerts.scenes import Scene, add_route, failure, headlines
from tests.support.processes import free_port
from tests.support.waiting import eventually


def times_of_requests(slack, clock, seconds):
    times = []
    for second in range(1, seconds + 1):
        clock.run(1)
        times += [second] * (len(slack.requests) - len(times))
    return times


def test_the_environments_webhook_is_enough_and_is_never_stored(slack, clock, settings):
    settings.SLACK_WEBHOOK_URL = slack.webhook()
    Scene().fail()
    clock.run(11)

    assert headlines(slack) == ["train failed"]
    assert settings.SLACK_WEBHOOK_URL[-24:] not in str([*Route.objects.values(), *Alert.objects.values()])


def test_an_alert_is_rolled_back_with_its_verdict(route):
    with transaction.atomic():
        Scene().fail()
        assert Alert.objects.exists()
        transaction.set_rollback(True)

    assert not Alert.objects.exists()


def test_a_route_gets_one_message_a_second(route, slack, clock):
    for number in range(3):
        Scene(f"job-{number}").fail()
    clock.now += timedelta(seconds=10)

    assert [delivery.send_due(), delivery.send_due()] == [1, 0]
    assert times_of_requests(slack, clock, 3) == [1, 1, 2]


def test_it_backs_off_until_slack_is_well_and_then_tells_the_newest_verdict(route, slack, clock):
    for status, body in ((500, "rollup_error"), (503, ""), (200, "<html>Sign in to the proxy"), (408, "")):
        slack.answer(status, body)
    scene = Scene().fail()
    times = times_of_requests(slack, clock, 20)
    assert outbox.overdue(clock.now).count() == 1
    scene.revise(first_failure=failure("train-9"))
    clock.run(3600)

    assert [b - a for a, b in pairwise(times)] == [2, 4]
    assert headlines(slack) == ["train failed"]
    assert "train-9" in slack.messages[0].text
    assert (Alert.objects.get().attempts, Route.objects.get().problem) == (5, "")


@pytest.mark.parametrize(("header", "wait"), [("17", 17), ("0", 1), ("soon", 2)])
def test_it_obeys_retry_after(header, wait, route, slack, clock):
    slack.answer(429, "rate_limited", {"Retry-After": header})
    Scene().fail()

    assert times_of_requests(slack, clock, 30) == [10, 10 + wait]


@pytest.mark.parametrize(
    ("status", "body"), [(404, "no_service"), (410, "channel_is_archived"), (403, "invalid_token"), (400, "no_team")]
)
def test_a_dead_webhook_is_disabled_and_a_good_test_brings_what_waited(status, body, slack, clock):
    route = add_route(url := slack.webhook())
    slack.revoke(url, status, body)
    Scene().fail()
    clock.run(30)
    route.refresh_from_db()
    assert len(slack.requests) == 1
    assert f"{status} {body}" in routes.why_disabled(route)

    slack.restore(url)
    delivery.send_test(route)
    clock.run(2)
    assert headlines(slack) == ["test from firstfault", "train failed"]


def test_a_new_webhook_in_the_environment_revives_its_route(slack, clock, settings):
    slack.revoke(url := slack.webhook())
    settings.SLACK_WEBHOOK_URL = url
    Scene().fail()
    clock.run(15)
    settings.SLACK_WEBHOOK_URL = slack.webhook()
    clock.run(2)

    assert headlines(slack) == ["train failed"]


def test_a_refused_message_or_a_bug_does_not_hold_up_the_next(route, slack, clock, monkeypatch):
    single = job_messages.single
    monkeypatch.setattr(
        job_messages, "single", lambda notification: single(notification.verdict.name != "bug" and notification)
    )
    slack.answer(400, "invalid_blocks")
    for name in ("refused", "bug", "fine"):
        Scene(name).fail()
    clock.run(20)

    assert headlines(slack) == ["fine failed"]
    assert Alert.objects.filter(status="failed").count() == 2


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_is_not_followed(status, route, slack, clock):
    slack.answer(status, headers={"Location": slack.webhook()})
    Scene().fail()
    clock.run(20)

    assert len(slack.requests) == 1
    assert "Redirects are not followed" in routes.why_disabled(Route.objects.get())


def test_no_failure_puts_the_webhook_in_the_log_or_the_database(slack, clock, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(client, "TIMEOUT", 0.2)
    add_route(f"http://127.0.0.1:{free_port()}/services/hush-hush", "closed")
    add_route(f"{slack.url}/services/hush-hush", "echo")
    slack.hold()
    slack.answer(500, "Cannot POST /services/hush-hush")
    Scene().fail()
    clock.run(13)

    assert all(words in caplog.text for words in ("Connection refused", "no answer in", "answered 500."))
    assert "hush" not in caplog.text + str([*Route.objects.values(), *Alert.objects.values()])


def test_a_changed_secret_key_is_said_and_loses_nothing(route, slack, clock, settings, caplog):
    key, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    Scene().fail()
    clock.run(15)
    assert caplog.text.count("The secret key has changed") == 1

    settings.SECRET_KEY = key
    clock.run(1)
    assert headlines(slack) == ["train failed"]


def test_what_cannot_be_delivered_for_a_day_is_given_up_and_later_forgotten(route, clock):
    Scene().fail()
    for days, left in ((0.9, ["pending"]), (0.2, ["failed"]), (29, ["failed"]), (2, [])):
        clock.now += timedelta(days=days)
        outbox.tidy()
        assert [alert.status for alert in Alert.objects.all()] == left


def send_and_close():
    try:
        return delivery.send_due()
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_senders_at_once_send_each_message_once(route, slack, clock):
    for number in range(5):
        Scene(f"job-{number}").fail()
    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            clock.now += timedelta(seconds=10)
            assert sum(pool.map(lambda _: send_and_close(), range(4))) == 1

    assert sorted(headlines(slack)) == [f"job-{number} failed" for number in range(5)]


@pytest.mark.django_db(transaction=True)
def test_a_slow_slack_holds_up_no_verdict_and_what_happens_meanwhile_is_not_lost(route, slack, clock):
    scene = Scene().crash()
    clock.now += timedelta(seconds=10)
    slack.hold()
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send_and_close)
        eventually(lambda: slack.requests)
        scene.fail()
        assert not sending.done()
        slack.release()
    clock.run(60)

    assert headlines(slack) == ["train failed"]


def test_a_sender_that_is_told_to_stop_begins_no_request_and_loses_no_alert(route, slack, clock):
    Scene().fail()
    clock.now += timedelta(seconds=10)
    (stop := threading.Event()).set()

    assert (delivery.send_due(stop), slack.requests) == (0, [])
    assert delivery.send_due() == 1
    assert headlines(slack) == ["train failed"]


@pytest.mark.django_db(transaction=True)
def test_a_route_that_hangs_delays_no_other_and_keeps_its_own_order(configure, slack, webhook, clock, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 600)
    configure(slack)
    configure(webhook)
    slack.hold()
    with ThreadPoolExecutor(1) as pool:
        try:
            for number, name in enumerate(("first", "second", "third"), 1):
                Scene(name).fail()
                clock.now += delivery.LEASE + timedelta(seconds=1)  # the hanging request outlasts its lease
                if number == 1:
                    pool.submit(send_and_close)
                eventually(lambda: Alert.objects.filter(status="sent").count() == number, timeout=20)  # noqa: B023
            assert len(slack.requests) == 1
        finally:
            slack.release()
    clock.run(60)

    assert [message["job"]["name"] for message in webhook.messages] == ["first", "second", "third"]
    assert headlines(slack) == ["first failed", "second failed", "third failed"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("failures", "threads"), [(0, delivery.THREADS), (1, delivery.THREADS // 2)])
def test_threads_are_bounded_and_failing_routes_leave_some_free(
    failures, threads, configure, slack, webhook, clock, monkeypatch
):
    monkeypatch.setattr(client, "TIMEOUT", 600)
    for _ in range(delivery.THREADS + 2):
        add_route(slack.webhook(), failures=failures, namespaces=["a"])
        slack.hold()
    configure(webhook, namespaces="b")
    Scene("first", namespace="a").fail()
    clock.now += timedelta(seconds=10)
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(send_and_close)
            eventually(lambda: len(slack.requests) >= threads, timeout=20)
            if failures:
                Scene("second", namespace="b").fail()
                clock.now += timedelta(seconds=10)
                eventually(lambda: webhook.messages, timeout=20)
            assert Alert.objects.filter(route__type="slack", attempts=1).count() == len(slack.requests) == threads
        finally:
            slack.release()
