"""When the site file has changed, queues the stored jobs that the change may affect for history.redo.

A rule can affect only a job whose evidence contains its words. So jobs are searched, newest first, for the words of the
rules that were added, removed or changed. Every node is read again.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from hashlib import sha256

import msgspec
from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from diagnosis import site
from diagnosis.logs.signatures import SIGNATURES
from diagnosis.site import Site
from history import progress
from history.fleet import changes
from history.models import AppliedSite, Document, Fact, Job, Log

JOBS_A_BATCH = 50
HEARTBEAT = timedelta(seconds=10)
GONE_AFTER = timedelta(minutes=1)  # with no heartbeat for this long, no worker uses the stored site file
_ROW = 1  # the table has only this one
_MOST_WORDS = 3  # searched for each rule
_MOST_RULES = 100  # with more changed rules, every job counts as affected
_STARTED = timezone.now()

Words = list[str]


def is_applied() -> bool:
    """Whether the database uses this process' site file. It switches once no worker uses the old one.

    During a rolling restart, workers with the old file and the new one run side by side.
    """
    ours, now = _rules(site.current()), timezone.now()
    stored = AppliedSite.objects.filter(id=_ROW).first() or AppliedSite(used_at=_STARTED - GONE_AFTER)
    if stored.rules == ours:
        if ours or stored.pk:
            AppliedSite.objects.filter(id=_ROW, used_at__lt=now - HEARTBEAT).update(used_at=now)
        return True
    return stored.used_at < max(_STARTED, now - GONE_AFTER) and _apply(ours)


@transaction.atomic
def _apply(ours: dict[str, Words]) -> bool:
    stored, _ = AppliedSite.objects.select_for_update().get_or_create(id=_ROW)
    if stored.rules != ours:
        stored.changed = (stored.changed if stored.next_job else []) + _differing(stored.rules, ours)
        stored.rules, stored.used_at = ours, timezone.now()
        stored.next_job = Job.objects.aggregate(last=Max("id"))["last"] or 0
        stored.save()
        changes.mark_all()  # node faults depend on the site's conditions, even where no job ran
    return True


def take_touched() -> list[int] | None:
    """Searches a batch of jobs, marks the affected ones' evidence stale, and returns them. None when all are searched.

    Call it in the transaction that queues those jobs.
    """
    stored = AppliedSite.objects.select_for_update().filter(id=_ROW, next_job__gt=0).first()
    if stored is None:
        return None
    jobs = Job.objects.filter(id__lte=stored.next_job).order_by("-id")
    batch = list(jobs.values_list("id", flat=True)[:JOBS_A_BATCH])
    found = _holding(stored.changed, batch)
    progress.drop_rebuildable_series(found)
    Log.objects.filter(job__in=found).update(made_by=0)
    Document.objects.filter(job__in=found).update(made_by=0)
    stored.next_job = min(batch, default=1) - 1
    stored.save(update_fields=["next_job"])
    return found


def touched_between(old: Site, new: Site, jobs: Sequence[int]) -> list[int]:
    return _holding(_differing(_rules(old), _rules(new)), jobs)


def _holding(changed: list[Words], jobs: Sequence[int]) -> list[int]:
    if not changed or len(changed) > _MOST_RULES:
        return list(jobs) if changed else []

    in_data = _holds(changed)
    pods = Fact.objects.filter(job__in=jobs, type=Fact.Type.POD)
    nodes = Fact.objects.filter(in_data, type__in=Fact.OF_NODES, name__in=pods.values("node"))
    found = {
        *Document.objects.filter(in_data, job__in=jobs).values_list("job", flat=True),
        *Fact.objects.filter(in_data, job__in=jobs).values_list("job", flat=True),
        *pods.filter(node__in=nodes.values("name")).values_list("job", flat=True),
    }
    return sorted(job for job in jobs if job in found or _logs_hold(job, changed))


def _logs_hold(job: int, changed: list[Words]) -> bool:
    """Searches in Python, since logs are stored compressed."""
    logs = Log.objects.filter(job=job).only("plain_text", "compressed_text", "missing").iterator(chunk_size=20)
    texts = (log.text.lower() for log in logs)
    return any(all(word in text for word in words) for text in texts for words in changed)


def _holds(changed: list[Words]) -> Q:
    """Matches data that contains all the words of any one rule."""
    rules = (Q(*(("data__icontains", word) for word in words or [""])) for words in changed)
    return Q(*rules, _connector=Q.OR)


def _differing(old: dict[str, Words], new: dict[str, Words]) -> list[Words]:
    return [words for checksum, words in (old | new).items() if checksum not in old or checksum not in new]


def _rules(current: Site) -> dict[str, Words]:
    """Each rule's words, by a checksum of the rule and of the previous rule's id, since order matters too."""
    rules, before = {}, ""
    for entry, id, text in _entries(current):
        words = sorted(re.findall("[a-z]+", text.lower()), key=len, reverse=True)
        rules[sha256(msgspec.json.encode([before, entry])).hexdigest()[:20]] = words[:_MOST_WORDS]
        before = id
    return rules


def _entries(current: Site) -> Iterator[tuple[object, str, str]]:
    """Yields each rule, its id if its position matters, and text that matching evidence must contain."""
    yield from ((each.id, "", each.keyword) for each in SIGNATURES if each.id in current.disabled)
    yield from ((each, "", each.name or each.kind) for each in current.kinds)
    yield from ((each, each.id, each.phrase) for each in current.signatures)
    yield from ((each, each.id, each.type) for each in current.node_conditions)
    yield from ((each, each.phrase, " ".join(each.row.keywords)) for each in current.progress)
