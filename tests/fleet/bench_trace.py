"""Scores the flags and the ranking on a trace of real faults: `python -m tests.fleet.bench_trace TRACE.json`.

The file is a list of events in order, each with `node_id`, `event_time` in days, `event_type` (`fault_start` or
`fault_end`) and `fault_type`. Every fault is taken for a strike, and every node to run jobs whenever it is not down.
"""

import argparse
import json
import random
from collections import defaultdict
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from diagnosis.fleet import recency, strikes, suspicion

DAY = 86400
LOOKS_BACK, LOOKS_AHEAD = 30, 7  # days
LISTS = (5, 10, 20)


class Seen(NamedTuple):
    """A node on one day, by the 30 days before."""

    name: str
    score: suspicion.Score
    strikes: int
    onsets: list[float]
    is_down: bool
    next_fault: float  # in days from now


def read(path, nodes):
    """Each node's faults, as spans of seconds. The nodes that had none get made-up names."""
    faults, standing = defaultdict(list), defaultdict(list)
    for event in json.loads(Path(path).read_text()):
        node, at = event["node_id"], event["event_time"] * DAY
        same = standing[node, json.dumps(event["fault_type"], sort_keys=True)]
        if event["event_type"] == "fault_start":
            same.append([at, inf])
            faults[node].append(same[-1])
        elif same:
            same.pop(0)[1] = at
    return {f"sound-{number}": [] for number in range(nodes - len(faults))} | faults


def look(faults, day):
    now, since = day * DAY, (day - LOOKS_BACK) * DAY
    past = {name: [(a, min(b, now)) for a, b in own if a <= now and b >= since] for name, own in faults.items()}
    records = {
        name: suspicion.NodeRecord(strikes.separate(a for a, _ in own if a >= since), _hours_up(own, since, now))
        for name, own in past.items()
    }
    return [
        Seen(
            name, score, records[name].strikes, [at for at in recency.onsets(past[name], []) if at >= since],
            is_down=any(a <= now < b for a, b in faults[name]),
            next_fault=min((a - now for a, _ in faults[name] if a > now), default=inf) / DAY,
        )
        for name, score in suspicion.judge(records).items()
    ]  # fmt: skip


def _hours_up(faults, since, now):
    up, back = 0, since
    for start, end in sorted(faults):
        up, back = up + max(0, start - back), max(back, end)
    return (up + now - back) / 3600


def by_recent_faults(node, now, half_life=recency.HALF_LIFE):
    return -recency.recent_faults(node.onsets, now, half_life)


def suspects_first(node, now):
    return node.score.standing != "suspect", by_recent_faults(node, now)


def by_chance(node, _):
    return ("suspect", "unusual", "ordinary").index(node.score.standing), node.strikes < 2, node.score.chance


ORDERS = {
    "recent_faults": by_recent_faults,
    "suspects, then that": suspects_first,
    "most recent fault first": lambda node, _: -max(node.onsets, default=-inf),
    "standing, then chance": by_chance,
    "most faults first": lambda node, _: -len(node.onsets),
}


def hits(days, order, length):
    """For each day, the share of the list that faults within a week. A node that is down is in no list."""
    shares = []
    for day, nodes in days.items():
        up = [node for node in nodes if not node.is_down]
        random.Random(day).shuffle(up)  # which breaks ties
        listed = sorted(up, key=lambda node: order(node, day * DAY))[:length]
        shares.append(sum(node.next_fault <= LOOKS_AHEAD for node in listed) / length)
    return shares


def margin(one, other):
    """A 95% interval of the mean difference. Near days share their faults, so it resamples whole fortnights."""
    differences, luck = [a - b for a, b in zip(one, other, strict=True)], random.Random(0)
    blocks = [differences[first : first + 14] for first in range(0, len(differences), 14)]
    means = sorted(
        _mean([each for block in luck.choices(blocks, k=len(blocks)) for each in block]) for _ in range(2000)
    )
    return f"{100 * means[50]:+.1f} to {100 * means[-50]:+.1f}"


def _mean(values):
    return sum(values) / max(1, len(values))


def report_orders(days, orders):
    print(f"  share of the first {LISTS} that fault within {LOOKS_AHEAD} days; recent_faults minus it, in points")
    own = [hits(days, by_recent_faults, length) for length in LISTS]
    for name, order in orders.items():
        found = [hits(days, order, length) for length in LISTS]
        print(f"  {name:26}", *(f"{_mean(each):6.1%}" for each in found), "", ", ".join(map(margin, own, found)))
    anyone = _mean([node.next_fault <= LOOKS_AHEAD for nodes in days.values() for node in nodes if not node.is_down])
    print(f"  {'any node':26} {anyone:6.1%}")


def report_flags(days, last_day):
    """As in the product, a flag is raised on a suspect, and stays until the node is ordinary."""
    flagged, raised, standing, faults, caught = set(), [], [], 0, 0
    for day, nodes in days.items():
        for node in nodes:
            if node.score.standing == "ordinary":
                flagged.discard(node.name)
            elif node.score.standing == "suspect" and node.name not in flagged:
                flagged.add(node.name)
                if day + LOOKS_BACK <= last_day:
                    raised.append(node.next_fault <= LOOKS_BACK)
            if node.name in flagged and day + LOOKS_BACK <= last_day:
                standing.append(node.next_fault <= LOOKS_BACK)
            faults += node.next_fault <= 1
            caught += node.next_fault <= 1 and node.name in flagged
    whole = [nodes for day, nodes in days.items() if day + LOOKS_BACK <= last_day]
    anyone = _mean([node.next_fault <= LOOKS_BACK for nodes in whole for node in nodes])
    print(f"  a fault within {LOOKS_BACK} days: {sum(raised)} of {len(raised)} new flags,", end=" ")
    print(f"{_mean(standing):.0%} of the flags that stand on a day, {anyone:.0%} of all nodes")
    print(f"  of {faults} days on which a node faulted, it was flagged beforehand on {caught}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    parser.add_argument("--nodes", type=int, default=400, help="in the fleet, with those that had no fault")
    parser.add_argument("--tune", action="store_true", help="compare half-lives, on the first half only")
    args = parser.parse_args()
    faults = read(args.trace, args.nodes)
    last = int(max(start for own in faults.values() for start, _ in own) / DAY)
    parts = {"first half": (LOOKS_BACK, last // 2), "second half": (last // 2, last)}
    half_lives = {
        f"half-life of {days} days": partial(by_recent_faults, half_life=days * DAY) for days in (1, 3, 7, 14, 30)
    }
    for name, (first, end) in list(parts.items())[: 1 if args.tune else 2]:
        days = {day: look(faults, day) for day in range(first, end - LOOKS_AHEAD + 1)}
        print(f"{name}: days {first} to {end}")
        report_orders(days, ORDERS | half_lives if args.tune else ORDERS)
    if not args.tune:
        print("the whole trace")
        report_flags({day: look(faults, day) for day in range(LOOKS_BACK, last)}, last)


if __name__ == "__main__":
    main()
