"""Runs the checks that are due. One worker at a time queries a Prometheus, with a rate limit and back-off."""

import logging
import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from diagnosis.facts import PodFact
from diagnosis.health.dcgm import SOURCE, Report
from diagnosis.times import moment
from diagnosis.verdict import Incident
from history import bulk
from history.evidence import attach
from history.models import Fact, Job, SavedVerdict, decode_facts, encode
from ingest.prometheus import config, probing, questions, scheduling
from ingest.prometheus.client import Client, Unavailable
from ingest.prometheus.endpoint import Endpoint
from ingest.prometheus.models import Check, Server

logger = logging.getLogger(__name__)

QUERIES_A_SECOND = 10
QUERIES_A_TURN = 20  # after which no more checks are started
TURN_SECONDS = 5  # likewise
CHECKS_A_TURN = 50
LEASE = timedelta(minutes=3)  # longer than a turn. If a worker dies, another takes over after this
RECHECK_AFTER = timedelta(seconds=45)
SLOWDOWN_EVERY = timedelta(minutes=15)
PROBE_EVERY = timedelta(minutes=5)
BACK_OFF = (5, 15, 45, 120, 300)  # seconds, after one failure in a row, two, and so on
MOST_FAILURES = 4  # of one check, counted only while Prometheus otherwise answers


def run_due() -> int:
    """Safe in several processes. Returns 0, since calling again at once would only find that it must wait."""
    for name, endpoint in config.endpoints().items():
        if server := _claim(name):
            _take_turn(server, endpoint)
    return 0


def waiting(name: str) -> QuerySet[Check]:
    checks = Check.objects.filter(due_at__lte=timezone.now())
    return checks if name == config.UNNAMED else checks.filter(job__cluster=name)


def _claim(name: str) -> Server | None:
    now = timezone.now()
    server, _ = Server.objects.get_or_create(name=name, defaults={"free_at": now})
    if server.free_at > now or not (_needs_probe(server) or waiting(name).exists()):
        return None
    return server if Server.objects.filter(id=server.id, free_at=server.free_at).update(free_at=now + LEASE) else None


def _needs_probe(server: Server) -> bool:
    """After a failure a probe goes first, so that an outage does not use up the checks' retries."""
    return bool(server.failures) or server.probed_at is None or timezone.now() - server.probed_at > PROBE_EVERY


def _take_turn(server: Server, endpoint: Endpoint) -> None:
    began, client = timezone.now(), Client(endpoint)
    try:
        if _needs_probe(server):
            server.lack, server.probed_at = probing.probe(client).lack, began
        _run_checks(server, client)
    except Unavailable as error:
        if str(error) != server.problem:
            logger.warning("Cannot ask Prometheus%s about GPUs. %s", server.name and f" of {server.name}", error)
        server.free_at = timezone.now() + timedelta(seconds=BACK_OFF[min(server.failures, len(BACK_OFF) - 1)])
        server.failures, server.problem = server.failures + 1, str(error)
    else:
        server.free_at = began + timedelta(seconds=client.queries / QUERIES_A_SECOND)
        if client.queries:
            server.failures, server.problem, server.answered_at = 0, "", timezone.now()
    server.save()


def _run_checks(server: Server, client: Client) -> None:
    """Runs first tries before rechecks, and the newest first, so that a backlog does not delay a new failure."""
    deadline = time.monotonic() + TURN_SECONDS
    for check in waiting(server.name).select_related("job").order_by("tries", "-due_at")[:CHECKS_A_TURN]:
        if client.queries >= QUERIES_A_TURN or time.monotonic() > deadline:
            return
        try:
            with suppress(IntegrityError, SavedVerdict.DoesNotExist):  # the job has just been removed
                _run_check(check, server, client)
        except Exception:  # a bug too, so that one check cannot block the others
            again = timezone.now() + RECHECK_AFTER if check.failures + 1 < MOST_FAILURES else None
            _reschedule(check, again, failures=check.failures + 1)
            raise


def _run_check(check: Check, server: Server, client: Client) -> None:
    verdict, now = check.job.saved.verdict, timezone.now()
    incident = next((each for each in verdict.incidents if each.id == check.key), None)
    if incident and incident.began_at and incident.began_at > now - scheduling.OLDEST:
        answer = questions.about_incident(client, incident, _pods(check.job), now.timestamp())
        again = _next_due(check, incident, now)
    elif check.key == Check.SLOWDOWN and scheduling.is_slowed_down(verdict):
        answer = questions.about_slowdown(client, _pods(check.job), now.timestamp())
        again = now + SLOWDOWN_EVERY
    else:
        answer, again = questions.Answer(Report()), None
    if answer.nodes_asked:
        server.unmatched = not answer.nodes_known
    if answer.nodes_known:  # otherwise the earlier report is kept
        _save(check, answer.report)
        server.lack = ""  # the last probe may have come before the first scrape
    _reschedule(check, again, failures=0)


def _next_due(check: Check, incident: Incident, now: datetime) -> datetime | None:
    """Even an old incident is checked twice: its logs may have arrived since, and they decide what is queried."""
    if check.tries == 0:
        return now + RECHECK_AFTER
    settled = moment(questions.settled_at(incident))
    return settled if now < settled else None


def _pods(job: Job) -> list[PodFact]:
    facts = decode_facts(bulk.lines(job.facts.filter(type=Fact.Type.POD).order_by("id"), "data"))
    return [fact for fact in facts if isinstance(fact, PodFact)]


@transaction.atomic
def _save(check: Check, report: Report) -> None:
    """Only a change is written, as each costs the job a new verdict."""
    stored = check.job.attachments.filter(source=SOURCE, key=check.key).values_list("data", flat=True).first()
    if encode(report) != (stored or encode(Report())) and Check.objects.filter(id=check.id).exists():
        attach(check.job_id, SOURCE, check.key, report)


def _reschedule(check: Check, due_at: datetime | None, *, failures: int) -> None:
    Check.objects.filter(id=check.id, due_at=check.due_at).update(
        due_at=due_at, tries=check.tries + 1, failures=failures
    )
