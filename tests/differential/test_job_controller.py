"""Random histories through the real Job controller: our count, and our "this one ends it", must agree with it.

`DIFFERENTIAL_SEEDS=100-200 pytest tests/differential` tries other histories.
"""

import contextlib
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from diagnosis.assembly import assemble
from diagnosis.diagnose import diagnose
from diagnosis.objects.observing import observe
from tests.differential.scenario import Scenario
from tests.differential.watching import Watch, in_step
from tests.support.kube import Kube
from tests.support.kubelet import Kubelet

SEEDS = range(*map(int, os.environ.get("DIFFERENTIAL_SEEDS", "0-40").split("-")))


def our_retries(events, *, blind):
    """Blind, we are not shown the Job's status, so our answer cannot be a copy of the controller's."""
    facts, events = [], in_step(events)
    for event in events:
        item = event["object"]
        if blind and item["kind"] == "Job":
            item = item | {"status": {}}
        facts.append(observe(event["type"], item, event["at"]).fact)
    (job,) = assemble(facts)
    return diagnose(job, events[-1]["at"]).verdict.retries


def budget(retries, name):
    return next((budget for budget in retries.budgets if budget.name.startswith(name)), None)


def is_spent(counter):
    return counter is not None and counter.counted >= counter.fails_at


def check_one_limit(scenario, step, before, retries):
    now = scenario.controller
    if now.failure != "PodFailurePolicy":  # which ends it whatever the count
        assert is_spent(retries) == (now.failure == "BackoffLimitExceeded")
    failed = budget(retries, "failed pods") or retries
    if not now.failure:
        assert failed.counted == now.status.get("failed", 0)
    else:  # status.failed now takes in the teardown too
        assert failed.counted == before.status.get("failed", 0) + (not step.startswith("restart"))


def check_limit_per_index(scenario, retries):
    now = scenario.controller
    if not now.failure:
        assert budget(retries, "failed pods of index").counted == now.worst_index
    total = next((budget for budget in retries.budgets if budget.name == "failed pods"), None)
    assert is_spent(total) == (now.failure == "BackoffLimitExceeded")
    if not is_spent(total):
        assert is_spent(budget(retries, "failed indexes")) == (now.failure == "MaxFailedIndexesExceeded")


def play(scenario):
    before = scenario.controller
    for step in scenario.steps():
        for blind in (True, False):
            retries = our_retries(scenario.events, blind=blind)
            assert retries.exact
            if "backoffLimitPerIndex" in scenario.spec:
                check_limit_per_index(scenario, retries)
            else:
                check_one_limit(scenario, step, before, retries)
        before = scenario.controller
    if scenario.controller.over:
        scenario.finish()
        assert our_retries(scenario.events, blind=False).counted == retries.counted, "the teardown changed the count"


@pytest.fixture(scope="module")
def played(cluster):
    """All at once, since each mostly waits for the controller."""
    with Kube.in_new_namespace(cluster) as kube, contextlib.closing(Watch(kube)) as watch:
        kubelet = Kubelet(kube)
        with contextlib.closing(kubelet.logs), ThreadPoolExecutor(40) as pool:
            node = kubelet.add_node()
            scenarios = {seed: Scenario(seed, kube, kubelet, node, watch) for seed in SEEDS}
            return {seed: (scenario, pool.submit(play, scenario)) for seed, scenario in scenarios.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_we_count_as_the_job_controller_does(played, seed):
    scenario, outcome = played[seed]
    print("Spec:", scenario.spec, "Steps:", *scenario.story, "Status:", scenario.controller.status, sep="\n")
    outcome.result()


def test_the_histories_cover_every_step_and_both_sides_of_the_limit(played):
    scenarios = [scenario for scenario, _ in played.values()]
    steps = Counter(step.split()[0] for scenario in scenarios for step in scenario.story)
    endings = Counter(scenario.controller.failure for scenario in scenarios)
    print(steps, endings)
    assert set(steps) == {
        *("crash", "restart", "succeed", "evict", "delete", "node_pressure"),
        *("finish_deletion", "replace", "suspend_and_resume"),
    }
    assert min(endings[""], endings["BackoffLimitExceeded"]) >= len(SEEDS) / 5
