"""Real processes, with destinations that hang."""

import json
import sqlite3
import time
from contextlib import closing

import psycopg
import pytest

from tests.alerts.scenes import headlines
from tests.support.processes import free_port
from tests.support.waiting import eventually
from tests.watch.helpers import kubeconfig_for

# The route is backdated, as the replayed failure lies a minute back.
RECORD = """
from datetime import timedelta
from alerts import routes
from tests.alerts.scenes import player
route = routes.current()[0]
route.created_at -= timedelta(hours=1)
route.save()
playing = player("pytorch-one-crash-spends-backoff", {begins})
playing.play(playing.ends)
"""


def test_a_worker_that_is_killed_in_mid_send_loses_nothing(slack, product, stack_env, tmp_path, pytestconfig):
    url, no_cluster = slack.webhook(), kubeconfig_for(f"http://127.0.0.1:{free_port()}", tmp_path)
    app = product(**stack_env, SLACK_WEBHOOK_URL=url, KUBECONFIG=no_cluster, PYTHONPATH=pytestconfig.rootpath)
    app.run("manage", "migrate")
    app.run("manage", "shell", "--no-imports", "-c", RECORD.format(begins=time.time() - 90))
    slack.hold()
    first = app.spawn("celery", "-A", "firstfault", "worker")
    app.spawn("celery", "-A", "firstfault", "beat")

    with psycopg.connect(stack_env["DATABASE_URL"], autocommit=True) as database:

        def alerts():
            return database.execute("SELECT status, attempts FROM alerts_alert WHERE kind = 'failed'").fetchall()

        eventually(alerts)
        database.execute("UPDATE alerts_alert SET due_at = now() WHERE kind = 'failed'")  # skips the wait for evidence
        eventually(lambda: slack.requests, every=0.01)
        first.kill()
        assert (alerts(), slack.messages) == ([("pending", 1)], [])
        # Shortens the dead worker's lease from half a minute.
        assert database.execute("UPDATE alerts_route SET ready_at = now() WHERE ready_at > now()").rowcount == 1
        app.spawn("celery", "-A", "firstfault", "worker")
        eventually(lambda: alerts() == [("sent", 2)])
        eventually(lambda: database.execute("SELECT 1 FROM alerts_alert WHERE kind = 'cluster_lost'").fetchone())

    assert headlines(slack) == ["pretrain failed"]
    assert "pretrain-worker-2, rank 2 failed first" in slack.messages[0].text
    assert url[-24:] not in app.output


SEND = """
import time
from alerts import delivery
while True:
    delivery.send_due()
    time.sleep(0.05)
"""
FAIL = """
from django.utils import timezone
from alerts.models import Alert
from tests.alerts.scenes import Scene
from alerts import routes
routes.current()
Scene().say().fail()
Alert.objects.update(due_at=timezone.now())
"""


def test_a_kill_in_mid_send_loses_nothing_for_any_destination(
    slack, webhook, pagerduty, teams, mail, product, pytestconfig
):
    receivers = [slack, webhook, pagerduty, teams, mail]
    entries = [{"name": str(number)} | each.entry() for number, each in enumerate(receivers)]
    app = product(FIRSTFAULT_ROUTES=json.dumps(entries), PYTHONPATH=pytestconfig.rootpath)
    shell = ("manage", "shell", "--no-imports", "-c")
    app.run("manage", "migrate")
    app.run(*shell, FAIL)

    with closing(sqlite3.connect(app.home / "firstfault.sqlite3", isolation_level=None, timeout=30)) as database:

        def alerts():
            query = "SELECT status, attempts FROM alerts_alert a JOIN alerts_route r ON r.id = route_id ORDER BY name"
            return database.execute(query).fetchall()

        for receiver in receivers:
            receiver.hold()
        sender = app.spawn("firstfault", *shell, SEND)
        eventually(lambda: all(receiver.requests for receiver in receivers), every=0.01)
        sender.kill()
        assert (alerts(), [receiver.messages for receiver in receivers]) == ([("pending", 1)] * 5, [[]] * 5)
        database.execute("UPDATE alerts_route SET ready_at = '2000-01-01 00:00:00'")  # ends the leases
        app.spawn("firstfault", *shell, SEND)
        eventually(lambda: alerts() == [("sent", 2)] * 5)

    assert [len(receiver.messages) for receiver in receivers] == [1] * 5
    assert webhook.headers[0]["webhook-id"] == webhook.headers[1]["webhook-id"]


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_a_route_that_hangs_delays_no_other(mode, slack, webhook, product, request, tmp_path, pytestconfig):
    entries = [{"name": str(number)} | each.entry() for number, each in enumerate([slack, webhook])]
    app = product(
        **(request.getfixturevalue("stack_env") if mode == "celery" else {}),
        FIRSTFAULT_ROUTES=json.dumps(entries),
        KUBECONFIG=kubeconfig_for(f"http://127.0.0.1:{free_port()}", tmp_path),
        PYTHONPATH=pytestconfig.rootpath,
    )
    app.run("manage", "migrate")
    app.run(
        "manage",
        "shell",
        "--no-imports",
        "-c",
        FAIL + 'Scene("other").fail()\nAlert.objects.update(due_at=timezone.now())',
    )
    slack.hold()
    app.serve()

    eventually(lambda: len(webhook.messages) == 2 and slack.requests)

    assert "was not delivered" not in app.output  # Slack's first request has not timed out yet
    assert (len(slack.requests), slack.messages) == (1, [])
