"""A large, busy fleet with only ordinary failures, and outages that are added to it.

docs/cluster/outbreaks.md has the figures.

python -m tests.outbreaks.simulation [SEEDS]
"""

import itertools
import math
import random
import string
import sys
from collections import Counter

from diagnosis.outbreaks import grouping
from tests.diagnosis.test_outbreaks import START, failure

MINUTE, HOUR, DAY = 60, 3600, 86400
NODES, TEAMS, PEOPLE, COMMON_ERRORS = 1000, 40, 200, 500


class Fleet:
    """One pool holds every node, in three zones. Rates are for a day, and the busiest hour has thrice the average."""

    def __init__(self, seed, days):
        self.random, self.days, self.failures = random.Random(seed), days, []
        self.mistakes()
        self.mishaps()

    def mistakes(self):
        common = [f"KeyError: '{self.word()}'" for _ in range(COMMON_ERRORS)]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, COMMON_ERRORS + 1)))
        for at in self.times(1000):
            self.add(at, "user_error", self.random.choices(common, cum_weights=weights)[0])
        for at in self.times(500):
            self.add(at, "user_error", f"NameError: {self.word()}")
        for category, rate in (("gpu_oom", 600), ("host_oom", 200), ("native_crash", 40), ("collective_timeout", 60)):
            for at in self.times(rate):
                self.add(at, category, category)
        for at in self.times(20):
            self.sweep(at)
        for at in self.times(10):
            self.loop(at, self.random.choices(common, cum_weights=weights)[0])

    def mishaps(self):
        for at in self.times(40):
            self.add(at, "external_service", "503", details={"host": "hub"})
        for at in self.times(20):
            self.add(at, "volume", f'MountVolume.SetUp failed for volume "{self.word()}"')
        for at in self.times(60):
            self.on_nodes(at, "preemption", nodes=self.random.randint(1, 32))
        for at in self.times(50):
            self.on_nodes(at, "spot_reclaim", nodes=self.random.choice([1, 1, 1, 2, 4]), jobs=self.random.randint(1, 8))
        for category, rate in (("gpu_hardware", 20), ("node_lost", 10), ("node_pressure", 20), ("drain", 20)):
            for at in self.times(rate):
                self.on_nodes(at, category, nodes=1, jobs=self.random.randint(1, 2))

    def word(self):
        return "".join(self.random.choices(string.ascii_lowercase, k=8))

    def times(self, rate):
        at = 0.0
        while (at := at + self.random.expovariate(3 * rate / DAY)) < self.days * DAY:
            by_hour = 0.15 + 0.85 * max(0, math.sin(2 * math.pi * at / DAY)) ** 2
            if self.random.random() < by_hour * (0.6 if at // DAY % 7 >= 5 else 1):
                yield at

    def add(self, at, category, message, person=None, node=None, **fields):
        person = self.random.randrange(PEOPLE) if person is None else person
        node = self.random.randrange(NODES) if node is None else node
        place = {"node": f"n{node}", "pool": "gpu", "zone": f"z{node % 3}"}
        who = {"namespace": f"team-{person % TEAMS}", "owner": f"person-{person}"}
        self.failures += failure(at, category, message, **place, **who, **fields)

    def on_nodes(self, at, category, nodes, jobs=1, among=range(NODES)):
        for node in self.random.sample(among, nodes):
            struck = at + self.random.uniform(0, MINUTE)
            for _ in range(jobs):
                self.add(struck, category, category, node=node)

    def sweep(self, at):
        """One person's mistake, in 5 to 200 jobs. Most of these look like the cluster's or a service's fault."""
        word, person = self.word(), self.random.randrange(PEOPLE)
        category, message, fields = self.random.choice([
            ("user_error", f"KeyError: '{word}'", {}),
            ("image_pull", f'Failed to pull image "{word}": not found', {}),
            ("volume", f'persistentvolumeclaim "{word}" not found', {}),
            ("node_pressure", "The node was low on memory", {}),
            ("external_service", "Name not known", {"details": {"host": word}, "confidence": "medium"}),
        ])  # fmt: skip
        for _ in range(self.random.randint(5, 200)):
            self.add(at + self.random.uniform(0, 15 * MINUTE), category, message, person, **fields)

    def loop(self, at, message):
        person, job = self.random.randrange(PEOPLE), self.word()
        for turn in range(self.random.randint(5, 100)):
            self.add(at + turn * 5 * MINUTE, "user_error", message, person, job=job)

    def outage(self, kind, at, jobs):
        """Returns the ids of its failures, which come within five minutes."""
        before, word = len(self.failures), self.word()
        for _ in range(jobs):
            when = at + self.random.uniform(0, 4 * MINUTE)
            {
                "service": lambda when: self.add(when, "external_service", "503", details={"host": "hub"}),
                "node": lambda when: self.add(when, "gpu_hardware", "Xid 79", node=int(at) % NODES),
                "zone": lambda when: self.on_nodes(when, "node_lost", 1, among=range(0, NODES, 3)),
                "volume": lambda when: self.add(when, "volume", "OSError: Stale file handle: '/data/x'"),
                "image": lambda when: self.add(when, "image_pull", f'Failed to pull image "{word}": not found'),
                "error": lambda when: self.add(when, "user_error", f"ImportError: {word}"),
            }[kind](when)
        return {each.id for each in self.failures[before:]}

    def outbreaks(self):
        return grouping.outbreaks(self.failures, watched_since=START, people=PEOPLE)


KINDS, SIZES = ("service", "node", "zone", "volume", "image", "error"), (3, 5, 10, 30)


def found_outages(seed):
    """After a week, two kinds of outage a day, so that none becomes usual. Found is four fifths in one outbreak."""
    fleet = Fleet(seed, 7 + 3 * len(SIZES))
    plan = [(kind, size) for size in SIZES for kind in KINDS]
    outages = {
        (kind, size): fleet.outage(kind, (7 + number // 2 + fleet.random.uniform(0, 0.99)) * DAY, size)
        for number, (kind, size) in enumerate(plan)
    }
    groups = [{each.id for each in group} for group in fleet.outbreaks()]
    return [what for what, ids in outages.items() if any(len(ids & group) >= 0.8 * len(ids) for group in groups)]


def main(seeds):
    false, total, found, days = Counter(), 0, Counter(), 35
    for seed in range(seeds):
        fleet = Fleet(seed, days)
        total += len(fleet.failures)
        for group in fleet.outbreaks():
            day = (group[0].at - START) // DAY
            false["day 1" if day < 1 else "days 2 to 7" if day < 7 else "later", group[0].key.partition("/")[0]] += 1
        found.update(found_outages(seed))
    print(
        f"{seeds} fleets of {days} days, with {total / seeds / days:,.0f} failures a day that could be in an outbreak"
    )
    print(
        "False outbreaks:", *(f"{when}, {key}: {number}" for (when, key), number in sorted(false.items())), sep="\n  "
    )
    print("Outages found, of", seeds, "for each number of jobs:", *SIZES)
    for kind in KINDS:
        print(f"  {kind}:", *(found[kind, size] for size in SIZES))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
