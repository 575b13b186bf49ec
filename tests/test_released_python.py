"""Python that was written against release 0.1 still works. See also kinds/test_written_for_0_1.py."""

import copy
import pickle
import threading

import pytest
import yaml

from diagnosis import kinds
from diagnosis.facts import Summary
from diagnosis.kinds.base import Kind, Resource, nest
from diagnosis.kinds.jobset import JobSet
from diagnosis.objects import schema
from tests.diagnosis.scenes import Scene
from tests.fixes import jobs


def kind_of(name):
    scene = Scene()
    jobs.KINDS[name](scene).start()
    return kinds.read(scene.job_facts())[0]


@pytest.mark.parametrize("name", jobs.KINDS)
def test_a_built_in_kind_gives_its_fixes_and_paths_as_text(name):
    kind = kind_of(name)
    assert isinstance(kind.limit_fix(7), str)
    assert isinstance(kind.disruption_fix(), str)
    for role in kind.roles:
        assert "spec" in yaml.safe_load(nest(role.path, "a: b"))


def test_the_text_of_a_fix_is_its_yaml_or_empty():
    assert yaml.safe_load(kind_of("Job").limit_fix(7)) == {"spec": {"backoffLimit": 7}}
    assert "podFailurePolicy" in yaml.safe_load(kind_of("Job").disruption_fix())["spec"]
    assert kind_of("PyTorchJob").disruption_fix() == ""


def test_the_path_of_a_role_leads_from_the_top_of_its_manifest():
    in_jobset = ("spec", "replicatedJobs", "- name: node", "template", "spec", "template")
    assert kind_of("JobSet").roles[-1].path == in_jobset
    comment, *path = kind_of("TrainJob").roles[-1].path
    assert comment.startswith("# In the ClusterTrainingRuntime")
    assert tuple(path) == ("spec", "template", *in_jobset)


def test_a_kind_can_add_to_the_text_of_a_built_in_fix(monkeypatch):
    class Reviewed(JobSet):
        def limit_fix(self, limit):
            return "# Ask first.\n" + super().limit_fix(limit)

    monkeypatch.setattr(kinds, "KINDS", (Reviewed, *kinds.KINDS))
    scene = Scene()
    jobs.KINDS["JobSet"](scene, failurePolicy={"maxRestarts": 0}).start()
    fix = scene.finding("backoff_nearly_spent").fix
    assert fix.startswith("# Ask first.\n")
    assert yaml.safe_load(fix)["spec"]["failurePolicy"]["maxRestarts"] > 0


def test_a_kind_that_is_added_after_a_diagnosis_is_used(monkeypatch):
    class GangJob(Kind):
        resources = (Resource("example.com", "GangJob", "gangjobs"),)

    assert kinds.name_of("GangJob", "example.com/v1") is None
    monkeypatch.setattr(kinds, "KINDS", (*kinds.KINDS, GangJob))
    scene = Scene()
    scene.create("GangJob", {})
    assert isinstance(kinds.read(scene.job_facts())[0], GangJob)


def test_a_resource_is_a_tuple_of_five():
    plurals = {name or kind: f"{plural}.{group}" for group, kind, plural, name, _ in kinds.RESOURCES}
    assert plurals["VolcanoJob"] == "jobs.batch.volcano.sh"
    assert Resource("batch.volcano.sh", "Job", "jobs", "VolcanoJob") in kinds.RESOURCES


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_resources_and_paths_can_be_copied_whole(copied):
    resource = copied(Resource("example.com", "GangJob", "gangjobs", short_names=("gj",), optional=True))
    assert (resource.plural, resource.short_names, resource.optional) == ("gangjobs", ("gj",), True)
    path = kind_of("JobSet").roles[-1].path
    assert copied(path) == path


def test_new_fields_follow_the_old_ones():
    summary = Summary((), (), (), 3, "done", 10.0, 20.0)
    assert (summary.first_at, summary.last_at, summary.trailing_error) == (10.0, 20.0, None)
    assert schema.Taint("spot", "NoSchedule").effect == "NoSchedule"
    ready = [schema.Condition("Ready", "True")]
    assert schema.NodeStatus(ready).conditions == ready


def test_the_table_of_background_work_keeps_its_names():
    from firstfault.work import Chore, chores

    table = chores(threading.Event(), watch=False)
    assert "diagnose" in {chore.name for chore in table if isinstance(chore, Chore)}


def test_the_celery_task_keeps_its_names(product, stack_env):
    program = "from firstfault.celery import app, do_chore; print(app.main, do_chore.name)"
    printed = product(**stack_env).run("manage", "shell", "--no-imports", "--command", program).stdout
    assert printed == "firstfault firstfault.chore\n"
