"""A kind that was written against release 0.1 still works. It gave its fixes and its paths as lines of YAML."""

import pytest
import yaml

from diagnosis import kinds
from diagnosis.kinds.base import Kind, Resource, Role, nest
from diagnosis.kinds.tally import Counter, Spend, Tally
from tests.diagnosis.log_parts import BUG, traceback
from tests.diagnosis.scenes import Scene, template


class GangJob(Kind):
    resources = (Resource("example.com", "GangJob", "gangjobs"),)
    versions = ("v1",)

    @property
    def roles(self):
        return [Role("worker", 1, template(), ("# In its runtime", "spec", "tasks", "- name: worker", "template"))]

    def replicas(self):
        return {pod.uid: "worker-0" for pod in self.pods}

    def limit_fix(self, limit):
        return nest(["spec"], f"backoffLimit: {limit}", "strict: true")

    def disruption_fix(self):
        return nest(["# In its runtime", "spec", "rules", "- on: eviction"], "action: Ignore")

    def count(self):
        limit = self.root.spec.get("backoffLimit")
        spends = [Spend(pod.ended_seen, 1, pod.uid) for pod in self.pods if pod.phase == "Failed"]
        counter = Counter(
            name="failed pods", field="backoffLimit", limit=limit, fails_at=limit and limit + 1,
            unlimited=limit is None, rule="Each failed pod counts.", spends=spends,
        )  # fmt: skip
        return Tally(counters=[counter])


@pytest.fixture
def scene(monkeypatch):
    registry = kinds.Registry((*kinds.KINDS, GangJob))
    monkeypatch.setattr(kinds, "current", lambda: registry)
    return Scene()


def running_pod(scene, spec, **more):
    job = scene.create("GangJob", spec, **more)
    pod = job.pod("train-0").run()
    scene.wait(100)
    return job, pod


def test_its_fix_for_the_limit_is_shown_as_it_is(scene):
    running_pod(scene, {})
    assert scene.finding("unbounded_retries").fix == "spec:\n  backoffLimit: 2\n  strict: true"


def test_its_fix_for_evictions_is_shown_as_it_is(scene):
    _, pod = running_pod(scene, {"backoffLimit": 3})
    pod.evict()
    fix = "# In its runtime\nspec:\n  rules:\n    - on: eviction\n      action: Ignore"
    assert scene.finding("disruptions_consume_backoff").fix == fix


def test_a_fix_for_its_template_follows_its_path(scene):
    _, pod = running_pod(scene, {"backoffLimit": 3})
    pod.event("ScaleDown", "deleting pod for node scale down").evict()
    fix = scene.finding("unprotected_from_scale_down").fix
    protected = {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}}
    assert yaml.safe_load(fix) == {"spec": {"tasks": [{"name": "worker", "template": protected}]}}
    assert "# In its runtime\n" in fix


def test_it_can_be_a_flyte_task_whose_failure_is_hidden(scene):
    job, pod = running_pod(scene, {}, labels={"execution-id": "a1", "node-id": "n0"})
    pod.end(0, f"!! Begin User Error Captured by Flyte !!\n{traceback(BUG)}")
    job.condition("Succeeded")
    assert "FLYTE_FAIL_ON_ERROR" in scene.finding("failed_but_reported_succeeded").fix


def test_the_names_of_the_built_in_kinds_are_still_exported():
    assert {"Job", "VolcanoJob", "RayJob"} <= kinds.JOB_NAMES
    assert {"PodGroup"} == kinds.NAMES - kinds.JOB_NAMES
