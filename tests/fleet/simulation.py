"""A month on 400 nodes, 8 of them bad, as verdicts and timelines. `python -m tests.fleet.simulation` scores the method.

It simulates verdicts and not logs, so the mistakes of diagnosis are parameters here.
"""

import math
import random
import statistics
from collections import Counter, defaultdict

from diagnosis.categories import CATEGORIES
from diagnosis.fleet import exposure, strikes, suspicion
from diagnosis.times import moment
from diagnosis.verdict import Affected, Finding, FirstFailure, Incident, Lane, Retries, Span, Timeline, Verdict

HOUR, DAY = 3600, 86400
NODES, BAD, DAYS = 400, 8, 30
HEALTHY_RATE = 1 / (150 * DAY)  # of faults on an ordinary node at work; each has its own, about half to twice this
WORSE = (10, 100)  # a bad node's rate is so many times that, log-uniformly
UNNAMED, MISNAMED = 0.15, 0.10  # of node faults: no pod is named; a victim is named instead
BUGGY = 0.4  # of jobs. A quarter of their bugs look like a node's fault: a hang, a SIGKILL or nothing at all
EVICTION_RATE = 1 / (40 * DAY)  # on each node, and five times that on spot nodes
SIZES = {1: 40, 2: 20, 4: 16, 8: 12, 16: 7, 32: 4, 64: 1}
NAMESPACES = {"research": 5, "speech": 2, "vision": 3, "ranking": 2, "robotics": 1}
FAULTS = {"gpu_hardware": 5, "network": 2, "node_lost": 1.5, "hang": 1.5, "native_crash": 1}
BUGS = {"user_error": 9, "gpu_oom": 3, "host_oom": 2, "numerical": 1, "hang": 2, "killed": 2, "unknown": 1}
ACTORS = {"autoscaler": "Karpenter", "drain": "a drain", "preemption": "Kueue", "spot_reclaim": "the cloud provider"}
MESSAGES = {
    "user_error": [
        "KeyError: 'labels'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/data/shards/train-00008.tar'",
        "ModuleNotFoundError: No module named 'flash_attn'",
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4096x1024 and 2048x512)",
    ],
    "gpu_oom": ["torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"],
    "gpu_hardware": ["RuntimeError: CUDA error: uncorrectable ECC error encountered"],
}


class Fleet:
    def __init__(self, seed, ends=1_800_000_000):
        self.random, self.begins, self.ends = random.Random(seed), ends - DAYS * DAY, ends
        self.nodes = [f"gpu-{number:03}" for number in range(NODES)]
        self.bad = set(self.random.sample(self.nodes, BAD))
        self.spot = set(self.nodes[-80:])
        self.rate = {node: HEALTHY_RATE * self.random.lognormvariate(0, 0.35) for node in self.nodes}
        for node in sorted(self.bad):
            self.rate[node] = HEALTHY_RATE * math.exp(self.random.uniform(*map(math.log, WORSE)))
        self.favour = {node: self.random.lognormvariate(0, 1) for node in self.nodes}  # the scheduler's
        self.jobs = list(self._jobs())

    def _pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _jobs(self):
        free_at, now, number = dict.fromkeys(self.nodes, 0), self.begins, 0
        while (now := now + self.random.expovariate(1 / 600)) < self.ends - HOUR:
            size, free = self._pick(SIZES), [node for node in self.nodes if free_at[node] <= now]
            if len(free) >= size:
                nodes = sorted(free, key=lambda node: self.random.expovariate(self.favour[node]))[:size]
                verdict, timeline = self._job(number := number + 1, nodes, now)
                free_at |= dict.fromkeys(nodes, verdict.ended_at.timestamp())
                yield verdict, timeline

    def _job(self, number, nodes, now):
        """It is restarted in place up to three times."""
        name, created = f"{self.random.choice(['pretrain', 'finetune', 'ablation', 'distill'])}-{number}", now
        work = self.random.lognormvariate(math.log(5 * HOUR), 1.2)
        bug = self._pick(BUGS) if self.random.random() < BUGGY else None
        bug_after = self.random.lognormvariate(math.log(HOUR / 3), 1.5)
        lanes, incidents, state = [Lane(f"worker-{n}", [], []) for n in range(len(nodes))], [], "failed"

        def span(kind, length, lanes_=slice(None)):
            for lane, node in zip(lanes[lanes_], nodes[lanes_], strict=True):
                times = {"start": moment(now), "end": moment(now + length), "restart": len(incidents)}
                lane.spans.append(Span(kind=kind, node=node if kind != "pending" else None, **times))

        if len(nodes) > 1 and self.random.random() < 0.1:
            span("pending", wait := self.random.uniform(120, 2400), slice(1))
            span("running", wait, slice(1, None))
            now += wait
        while len(incidents) < 4:
            after, category, node = self._next_trouble(nodes, bug, bug_after)
            span("running", ran := min(after, work, max(0, self.ends - now - HOUR / 2)))
            now, work = now + ran, work - ran
            if ran < after:
                state = "succeeded"
                break
            incident = self._incident(name, len(incidents) + 1, nodes, node, category, now)
            if len(incidents) < 3:
                span("backoff", pause := self.random.uniform(60, 600))
                incident.recovered_at = moment(now := now + pause)
            incidents.append(incident)
        fix = 'karpenter.sh/do-not-disrupt: "true"'
        finding = Finding(code="unprotected_from_scale_down", severity="warning", message="", advice="", fix=fix)
        failures = [each.first_failure for each in incidents]
        return Verdict(
            kind="PyTorchJob", namespace=self._pick(NAMESPACES), name=name, uid=f"uid-{name}", state=state,
            created_at=moment(created), ended_at=moment(now), replicas=len(nodes), gpus=8 * len(nodes),
            incidents=incidents, retries=Retries(rule=""), latest_failure=failures[-1] if failures else None,
            findings=[finding] * any(each.category == "autoscaler" for each in failures),
        ), Timeline(lanes)  # fmt: skip

    def _next_trouble(self, nodes, bug, bug_after):
        troubles = [(bug_after, bug, self.random.choice(nodes[:2]))] if bug else []  # bugs keep to the same ranks
        node = self._pick({node: self.rate[node] for node in nodes})
        category, luck = self._pick(FAULTS), self.random.random()
        if len(nodes) > 1 and luck < UNNAMED:
            category, node = "collective_timeout", None
        elif len(nodes) > 1 and luck < UNNAMED + MISNAMED:
            category, node = "hang", self.random.choice([other for other in nodes if other != node])
        troubles.append((self.random.expovariate(sum(self.rate[each] for each in nodes)), category, node))
        rates = {node: EVICTION_RATE * (5 if node in self.spot else 1) for node in nodes}
        node = self._pick(rates)
        category = self._pick({"autoscaler": 2, "drain": 1, "preemption": 2, "spot_reclaim": 20 * (node in self.spot)})
        troubles.append((self.random.expovariate(sum(rates.values())), category, node))
        return min(troubles, key=lambda trouble: trouble[0])

    def _incident(self, name, number, nodes, node, category, at):
        message = self.random.choice(MESSAGES.get(category, [CATEGORIES[category].title]))
        replica, spot = node and f"worker-{nodes.index(node)}", node in self.spot
        labels = {"karpenter.sh/nodepool": "burst" if spot else "h100" if (node or "") < "gpu-200" else "a100"}
        labels["karpenter.sh/capacity-type"] = "spot" if spot else "on-demand"
        first = FirstFailure(
            pod=node and f"{name}-{replica}", replica=replica, node=node, category=category, message=message,
            blame=CATEGORIES[category].blame, confidence="medium" if category == "hang" else "high", evidence=[],
            at=moment(at), actor=ACTORS.get(category), node_labels=labels if node else {},
            fingerprint=message.encode().hex()[-24:],
        )  # fmt: skip
        victims = [
            Affected(
                pod=f"{name}-worker-{index}", pod_uid=None, replica=f"worker-{index}", node=other, role="victim",
                category="peer_lost", message="", at=first.at,
            )
            for index, other in enumerate(nodes) if other != node
        ]  # fmt: skip
        times = {"began_at": first.at, "recovered_at": None}
        return Incident(id=f"i{number}", number=number, first_failure=first, victims=victims, torn_down=[], **times)

    def scores(self):
        hours, firsts = Counter(), defaultdict(dict)
        for verdict, timeline in self.jobs:
            for usage in exposure.node_usage(exposure.lanes_of(timeline, self.ends)):
                hours[usage.node] += (usage.end - usage.start) / HOUR
            for strike in strikes.strikes(verdict):
                firsts[strike.node].setdefault(verdict.uid, strike.at)
        records = {node: suspicion.NodeRecord(strikes.separate(firsts[node].values()), hours[node]) for node in hours}
        return suspicion.judge(records)

    def answers(self):
        """The nodes that each method names. The counts have no bar of their own, so they are told how many are bad."""
        scores = self.scores()
        incidents = [incident for verdict, _ in self.jobs for incident in verdict.incidents]
        began = Counter(each.first_failure.node for each in incidents if each.first_failure.node)
        failed = began + Counter(victim.node for each in incidents for victim in each.victims)
        struck = Counter(each.first_failure.node for each in incidents if strikes.counts(each))
        return {
            "suspect": {node for node, score in scores.items() if score.standing == "suspect"},
            "our first 8": set(sorted(scores, key=lambda node: scores[node].chance)[:BAD]),
            "most strikes": {node for node, _ in struck.most_common(BAD)},
            "most first failures": {node for node, _ in began.most_common(BAD)},
            "most failed pods": {node for node, _ in failed.most_common(BAD)},
        }


def main(seeds=range(101, 121)):
    results, jobs, blames = defaultdict(list), [], Counter()
    for fleet in map(Fleet, seeds):
        jobs.append(len(fleet.jobs))
        blames.update(each.first_failure.blame for verdict, _ in fleet.jobs for each in verdict.incidents)
        for method, named in fleet.answers().items():
            results[method].append((len(named & fleet.bad), len(named)))
    print(f"{len(jobs)} seeds, {statistics.mean(jobs):.0f} jobs each; incidents in all: {dict(blames)}")
    for method, rows in results.items():
        found = [right for right, _ in rows]
        named = sum(count for _, count in rows)
        print(
            f"{method:20} precision {sum(found) / named:.2f} ({sum(found)} of {named}), "
            f"recall {sum(found) / (BAD * len(rows)):.2f} ({min(found)} to {max(found)} of {BAD})"
        )


if __name__ == "__main__":
    main()
