"""Judges the nodes of one cluster.

If all nodes were alike, each strike would fall on a node in proportion to the hours that it ran. A node's `chance` is
how likely it then is to collect as many as it did: a binomial tail, which needs no assumed failure rate.
"""

from collections.abc import Mapping
from math import exp, lgamma, log, log1p
from typing import Literal, NamedTuple

Standing = Literal["suspect", "unusual", "ordinary"]

FEWEST_STRIKES = 3
# Among many nodes some are unlucky, so these bound the chance times the number of nodes.
SUSPECT, UNUSUAL = 0.1, 1.0


class NodeRecord(NamedTuple):
    strikes: int
    hours: float


class Score(NamedTuple):
    standing: Standing
    expected: float  # strikes, at the rate of the nodes that it is compared with
    chance: float


def judge(records: Mapping[str, NodeRecord]) -> dict[str, Score]:
    """Scores each node. Suspects are set aside and the rest scored again, or a very bad node would hide a bad one."""
    # A node that fails its pods at once has hardly run, and that alone must not make any count look impossible.
    struck = {
        name: NodeRecord(each.strikes, max(each.hours, each.strikes)) for name, each in records.items() if each.strikes
    }
    clean_hours = sum(each.hours for each in records.values() if not each.strikes)
    suspects: set[str] = set()
    while True:
        rest = [each for name, each in struck.items() if name not in suspects]
        strikes, hours = sum(each.strikes for each in rest), clean_hours + sum(each.hours for each in rest)
        scores = {}
        for name, own in struck.items():
            others = (
                NodeRecord(strikes, hours) if name in suspects else NodeRecord(strikes - own.strikes, hours - own.hours)
            )
            scores[name] = _score(own, others, len(records))
        found = {name for name, score in scores.items() if score.standing == "suspect"}
        if found <= suspects:
            return {name: scores.get(name) or _clean(own.hours, strikes, hours) for name, own in records.items()}
        suspects |= found


def _clean(own_hours: float, strikes: int, hours: float) -> Score:
    """The score of a node with no strike, which most nodes are. It can never be suspect."""
    others = hours - own_hours
    return Score("ordinary", own_hours * strikes / others if others >= 1e-6 else 0, 1.0)


def _score(own: NodeRecord, others: NodeRecord, nodes: int) -> Score:
    if others.hours < 1e-6:
        return Score("ordinary", own.strikes, 1.0)
    chance = at_least(own.strikes, own.strikes + others.strikes, own.hours / (own.hours + others.hours))
    standing: Standing = "ordinary"
    if own.strikes >= FEWEST_STRIKES and chance * nodes <= SUSPECT:
        standing = "suspect"
    elif own.strikes > 1 and chance * nodes <= UNUSUAL:
        standing = "unusual"
    return Score(standing, own.hours * others.strikes / others.hours, chance)


def at_least(hits: int, tries: int, share: float) -> float:
    """The binomial distribution's upper tail."""
    if hits == 0 or share >= 1:
        return 1.0
    total = 0.0
    for k in range(hits, tries + 1):
        ways = lgamma(tries + 1) - lgamma(k + 1) - lgamma(tries - k + 1)
        total += (term := exp(ways + k * log(share) + (tries - k) * log1p(-share)))
        if k > tries * share and term <= total * 1e-12:
            break
    return min(total, 1.0)
