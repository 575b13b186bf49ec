"""Plays scenarios while faults strike."""

import contextlib
import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.faults import faults
from tests.faults.installations import Embedded, SecondApiServer, Stack, kubeconfig_through
from tests.faults.relay import Relay
from tests.faults.scenarios import SCRIPTS, Scenario
from tests.support.cluster import Cluster
from tests.support.kube import Kube
from tests.support.kubelet import Kubelet

FAULT_EVERY = 2.0  # seconds
SCENARIO_EVERY = 3.0
MOST_SCENARIOS = 6  # at once, so that a slow machine is not swamped


class World(contextlib.ExitStack):
    """One cluster and three installations that watch it: `stack` and `embedded` suffer, and `undisturbed` does not."""

    def open(self, folder):
        self.folder = folder
        cluster = self.enter_context(Cluster())
        self.kubelet = Kubelet(Kube(cluster, "default"))
        self.callback(self.kubelet.logs.close)
        self.nodes = [self.kubelet.add_node() for _ in range(8)]
        self.api_server = self.enter_context(SecondApiServer(cluster))
        self.relay = self.enter_context(Relay(self.api_server.port))
        direct = [{"name": "lab", "kubeconfig": cluster.kubeconfig}]
        relayed = [{"name": "lab", "kubeconfig": kubeconfig_through(self.relay.port, cluster)}]
        self.undisturbed = self.enter_context(Embedded(folder / "undisturbed", direct))
        self.embedded = self.enter_context(Embedded(folder / "embedded", direct, count=2))
        self.stack = self.enter_context(Stack(folder / "stack", relayed))
        self.stack.start_work()
        for each in (self.undisturbed, self.embedded, self.stack):
            faults.until(each.is_ready, "firstfault to start")
            faults.until(each.is_watching, "firstfault to watch")
            faults.until(lambda each=each: each.rows("SELECT 1 FROM alerts_route"), "alerts to have a route")
        self.scenarios, self.struck, self.vanished = [], Counter(), []

    def keep(self, jobs):
        """Exports them, so that `firstfault explain` can show what a run of many minutes disagreed about."""
        kept = self.folder / "kept"
        kept.mkdir(exist_ok=True)
        for job, way in itertools.product(jobs, ("undisturbed", "stack", "embedded")):
            getattr(self, way).app.run("export", job, kept / f"{job}-{way}", check=False)  # it may not have the job
        return kept

    def storm(self, count, seed):
        """The seed fixes the scenarios, the faults and their order. How they interleave is up to the machine."""
        dice = random.Random(seed)
        waiting = [(fault, random.Random(dice.random())) for fault in faults.plan(count, dice)]
        scripts = itertools.chain.from_iterable(dice.sample(SCRIPTS, len(SCRIPTS)) for _ in itertools.count())
        striking, playing = {}, []
        next_scenario, next_fault = time.monotonic(), time.monotonic() + SCENARIO_EVERY
        with ThreadPoolExecutor(64) as pool:
            while waiting or striking:
                now = time.monotonic()
                if now >= next_scenario and sum(not scenario.done() for scenario in playing) < MOST_SCENARIOS:
                    playing.append(
                        pool.submit(Scenario(self.kubelet, self.nodes, next(scripts), len(playing), seed).play)
                    )
                    next_scenario = now + SCENARIO_EVERY
                for future in [future for future in striking if future.done()]:
                    future.result()
                    self.struck[striking.pop(future).strike.__name__] += 1
                busy = {part for fault in striking.values() for part in fault.parts}
                free = next((each for each in waiting if not each[0].parts & busy), None)
                if free and now >= next_fault:
                    waiting.remove(free)
                    fault, own_dice = free
                    print(time.strftime("%X"), fault.strike.__name__)
                    striking[pool.submit(fault.strike, self, own_dice)] = fault
                    next_fault = now + FAULT_EVERY
                time.sleep(0.1)
        self.scenarios = [future.result() for future in playing]
