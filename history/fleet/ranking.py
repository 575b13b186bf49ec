"""Ranks the nodes on which a window's jobs ran."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Max, Min, Sum
from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.fleet import strikes, suspicion
from diagnosis.times import moment
from history.fleet.models import Stay, Strike, Suspect
from history.fleet.window import Window

_ORDER = {"suspect": 0, "unusual": 1, "ordinary": 2}


class RankedNode(Struct, kw_only=True):
    """A node, judged by the jobs asked about. `flagged_since` alone rests on all jobs of the last 30 days."""

    cluster: str
    name: str
    standing: suspicion.Standing
    strikes: int
    expected_strikes: float
    chance: float
    hours: float
    incidents: int
    causes: dict[str, int]
    last_strike_at: datetime | None
    flagged_since: datetime | None


@dataclass
class _Struck:
    firsts: dict[str | int, float] = field(default_factory=dict)  # by run, or else by job
    causes: Counter[Category] = field(default_factory=Counter)
    last: float | None = None


def rank(window: Window) -> list[RankedNode]:
    """The most suspect first."""
    struck = _struck(window)
    clusters: dict[str, dict[str, float]] = defaultdict(dict)
    for cluster, node in struck:
        clusters[cluster][node] = 0.0
    stays = window.stretches(Stay).values_list("node", "job__cluster")
    for node, cluster, hours in stays.annotate(hours=Sum(window.hours())):
        clusters[cluster][node] = hours
    flagged = {(each.cluster, each.node): each.since for each in Suspect.objects.all()}
    ranked, clean = [], _Struck()
    for cluster, nodes in clusters.items():
        own = {node: struck.get((cluster, node), clean) for node in nodes}
        records = {node: suspicion.Record(strikes.separate(own[node].firsts.values()), nodes[node]) for node in nodes}
        ranked += [
            RankedNode(
                cluster=cluster, name=node, standing=score.standing, strikes=records[node].strikes,
                expected_strikes=round(score.expected, 3), chance=score.chance, hours=round(nodes[node], 3),
                incidents=own[node].causes.total(), causes=dict(own[node].causes.most_common()),
                last_strike_at=moment(own[node].last), flagged_since=flagged.get((cluster, node)),
            )
            for node, score in suspicion.judge(records).items()
        ]  # fmt: skip
    return sorted(ranked, key=_urgency)


def _urgency(node: RankedNode) -> tuple[int, bool, bool, float, float, str, str]:
    unflagged, unproven = node.flagged_since is None, node.strikes < 2
    return _ORDER[node.standing], unflagged, unproven, node.chance, -node.hours, node.name, node.cluster


def _struck(window: Window) -> dict[tuple[str, str], _Struck]:
    rows = window.moments(Strike).values_list("job__cluster", "node", "job__run_id", "job", "category")
    found: dict[tuple[str, str], _Struck] = defaultdict(_Struck)
    for cluster, node, run, job, category, count, first, last in rows.annotate(Count("id"), Min("at"), Max("at")):
        own = found[cluster, node]
        own.firsts[run or job] = min(first, own.firsts.get(run or job, first))
        own.causes[category] += count
        own.last = max(last, own.last or last)
    return found
