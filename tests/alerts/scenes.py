"""Verdicts written by hand, for what no recording shows, and recordings replayed as a watcher would see them."""

import itertools
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from alerts import webhooks
from alerts.models import Route
from diagnosis.categories import CATEGORIES
from diagnosis.verdict import Finding, FirstFailure, Incident, Retries, Step, Timeline, Verdict
from history import digest, verdicts
from history.models import Job, SavedVerdict, encode
from history.signals import verdict_saved
from ingest.demo.disguise import disguised
from ingest.demo.player import Player
from ingest.files.reading import read

RECORDINGS = Path(__file__).parents[1] / "data/recordings"
_numbers = itertools.count(1)


def add_route(url, name="#ml", **filters):
    return Route.objects.create(name=name, encrypted_webhook=webhooks.encrypt(url), **filters)


def happening(name, begins):
    return disguised(read([RECORDINGS / name]), begins=begins, namespace="research", name="pretrain", number=0)


def player(name, begins):
    return Player("prod", happening(name, begins))


def replay(name, clock):
    playing = player(name, clock.now.timestamp() + 1)
    while clock.now.timestamp() < playing.ends:
        clock.run(3)
        playing.play(clock.now.timestamp())
        verdicts.refresh_due()


def failure(pod="train-2", category="user_error", message="KeyError: 'labels'", **fields):
    meaning = CATEGORIES[category]
    fields = {"node": "gpu-7", "confidence": "high", "advice": meaning.advice} | fields
    return FirstFailure(pod=pod, category=category, blame=meaning.blame, message=message, evidence=[], **fields)


def finding(code, severity="critical", since=None):
    evidence = [Step(source="log", text="", at=since)]
    return Finding(code=code, severity=severity, message=f"It is {code}.", advice="Look.", fix="", evidence=evidence)


class Scene:
    """A watched job whose verdict the test dictates."""

    def __init__(self, name="train", cluster="prod", namespace="research", **columns):
        now = timezone.now()
        identity = {"kind": "Job", "namespace": namespace, "name": name, "uid": f"uid-{next(_numbers)}"}
        self.job = Job.objects.create(
            cluster=cluster, created_at=now, active_at=now, updated_at=now, version=1, **identity, **columns
        )
        self.verdict = None
        retries = Retries(rule="", counted=1, limit=6, fails_at=7, incidents_left=4)
        self._blank = Verdict(**identity, state="running", created_at=now, retries=retries)

    @transaction.atomic
    def say(self, **changes):
        previous, self.verdict = self.verdict, replace(self.verdict or self._blank, **changes)
        self.verdict.incident_count = len(self.verdict.incidents)
        data = {"verdict_data": encode(self.verdict), "timeline_data": encode(Timeline())}
        SavedVerdict.objects.update_or_create(job=self.job, defaults=data)
        self.job.state, self.job.digest_data = self.verdict.state, encode(digest.digest(self.verdict))
        self.job.save()
        verdict_saved.send(Job, job=self.job, verdict=self.verdict, previous=previous)
        return self

    def crash(self, first=None, *, state="restarting", ago=0, victims=(), **changes):
        before, at = self.verdict.incidents if self.verdict else [], timezone.now() - timedelta(seconds=ago)
        incident = Incident(
            id=f"i{next(_numbers)}", number=len(before) + 1, began_at=at, recovered_at=None,
            first_failure=first or failure(), victims=list(victims), torn_down=[],
        )  # fmt: skip
        return self.say(
            state=state, incidents=[*before, incident], ended_at=at if state == "failed" else None, **changes
        )

    def fail(self, first=None, **changes):
        return self.crash(first, state="failed", **changes)

    def revise(self, **changes):
        *before, last = self.verdict.incidents
        return self.say(incidents=[*before, replace(last, **changes)])

    def restart(self):
        return self.revise(recovered_at=timezone.now()).say(state="running")


def headlines(slack):
    return [message.headline.split(" ", 1)[1] for message in slack.messages]
