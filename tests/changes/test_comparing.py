import pytest

from diagnosis.changes import lineage, words
from diagnosis.changes.comparing import Comparison, compare
from diagnosis.changes.lineage import JobIdentity
from diagnosis.changes.setups import setup_of
from diagnosis.verdict import Run
from tests.changes.scenes import DRIVER, NODE, POOL, TRAINER, pod_template, run
from tests.diagnosis.scenes import Scene

PINNED = "trainer:1@sha256:"


def compared(scene, **options):
    ends = (scene.diagnosis(index).verdict.ended_at for index in (0, 1))
    setups = (setup_of(scene.job_facts(index), end and end.timestamp(), **options) for index, end in enumerate(ends))
    return compare(*setups)


def two_runs(before, after, **options):
    scene = Scene()
    run(scene, *before.pop("others", ()), **before)
    run(scene, *after.pop("others", ()), error="KeyError", **after)
    return compared(scene, **options)


def with_status(found, status):
    return {each.aspect for each in found if each.status == status}


def test_two_runs_that_are_alike_are_the_same_only_in_what_is_stored():
    found = two_runs({}, {})
    assert (with_status(found, "changed"), with_status(found, "unknown")) == (set(), {"digest", "environment"})
    assert all(each.note for each in found if each.status == "unknown")


@pytest.mark.parametrize(
    ("before", "after", "aspect", "values"),
    [
        ({"image": "trainer:1"}, {"image": "trainer:2"}, "image", ("trainer:1", "trainer:2")),
        ({"image": f"{PINNED}a"}, {"image": f"{PINNED}b"}, "digest", ("sha256:a", "sha256:b")),
        ({"args": ["a b"]}, {"args": ["a", "b"]}, "arguments", ("'a b'", "a b")),
        ({"args": []}, {"args": [], "command": ["x"]}, "arguments", (None, "x")),
        ({"resources": {}}, {"resources": {"requests": {"cpu": 4}}}, "resources", (None, "requests.cpu=4")),
        ({"size": 1}, {}, "replicas", ("1", "2")),
        ({}, {"nodes": [NODE, NODE | {POOL: "spot"}]}, "node_pool", ("a100", "a100, spot")),
        ({}, {"nodes": [{}, NODE | {DRIVER: "570.1"}]}, "driver", ("550.90.07", "570.1")),
        ({}, {"others": [{"name": "proxy", "image": "envoy"}]}, "image", (None, "envoy")),
    ],
)
def test_each_change_is_found_alone(before, after, aspect, values):
    (found,) = [each for each in two_runs(before, after) if each.status == "changed"]
    assert (found.aspect, (found.before, found.after)) == (aspect, values)


@pytest.mark.parametrize(
    ("before", "after", "aspect"),
    [
        ({"args": ["--api-key", "k3yOne9f8e7d6c"]}, {"args": ["--api-key", "k3yTwo1a2b3c4d"]}, "arguments"),
        ({"args": ["x " * 5000 + "1"]}, {"args": ["x " * 5000 + "2"]}, "arguments"),
        ({"image": f"{PINNED}a"}, {"image": "trainer:1"}, "digest"),
        ({"resources": {"claims": [{"name": "gpu"}]}}, {"resources": {"claims": [{"name": "gpu"}]}}, "resources"),
        ({"nodes": [{}, {}]}, {"nodes": [{}, {}]}, "driver"),
        ({"nodes": [{}, {}]}, {}, "driver"),
        ({}, {"nodes": [NODE, {}]}, "node_pool"),
        ({"nodes": []}, {}, "driver"),  # its nodes were first seen after it had ended
    ],
)
def test_what_is_not_stored_is_neither_changed_nor_the_same(before, after, aspect):
    found = two_runs(before, after)
    assert [each.status for each in found if each.aspect == aspect] == ["unknown"]
    assert "k3y" not in str(found)


def test_an_import_with_no_arguments_may_have_left_them_out():
    assert "arguments" in with_status(two_runs({"args": []}, {}, imported=True), "unknown")
    assert "arguments" in with_status(two_runs({}, {}, imported=True), "same")


def test_another_spelling_is_no_change():
    old_labels = (
        NODE | {DRIVER: ""} | {f"nvidia.com/cuda.driver.{k}": v for k, v in [("major", "550"), ("minor", "90")]}
    )
    old_labels["nvidia.com/cuda.driver.rev"] = "07"
    before = {"resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}}, "nodes": [old_labels] * 2}
    found = two_runs(before, {"resources": {"limits": {"memory": "1Gi", "cpu": 1}}})
    assert {"resources", "driver"} <= with_status(found, "same")


def pytorch(scene, **roles):
    specs = {role: {"replicas": 1, "template": template} for role, template in roles.items()}
    scene.create("PyTorchJob", {"pytorchReplicaSpecs": specs})
    scene.wait(10)


def test_a_change_names_its_roles_unless_it_is_in_all():
    scene = Scene()
    pytorch(scene, Master=pod_template(name="pod-1"), Worker=pod_template())
    pytorch(scene, Master=pod_template(name="pod-2", image="b"), Worker=pod_template(image="b", args=["x"]))
    found = compared(scene)
    assert [(each.aspect, each.parts) for each in found if each.status == "changed"] == [
        ("image", ()),
        ("arguments", ("worker",)),
    ]
    assert words.unchanged(found) == ["resources", "replicas"]


def test_a_new_role_is_a_change_of_replicas_and_leaves_the_rest_open():
    scene = Scene()
    pytorch(scene, Master=pod_template())
    pytorch(scene, Master=pod_template(), Worker=pod_template(image="other"))
    found = compared(scene)
    assert (words.changed(found), words.unchanged(found)) == (["replicas"], [])


def test_a_job_with_no_templates_is_not_compared():
    scene = Scene()
    scene.create("TrainJob", {})
    scene.wait(10)
    scene.create("TrainJob", {})
    assert {each.status for each in compared(scene)} == {"unknown"}


@pytest.mark.parametrize("filler", [0, 50, 50_000])
def test_a_long_command_shows_only_around_its_difference(filler):
    start = " ".join([*["x"] * filler, *TRAINER["args"][:7]])
    each = Comparison(aspect="arguments", status="changed", before=f"{start} 1 end", after=f"{start} 2 end")
    before, after = words.differences(each)
    assert [piece.text for piece in before + after if piece.differs] == ["1", "2"]
    assert "--lr" in after[0].text
    assert len(str(after)) < 200


def flyte(execution, task="train", domain="dev"):
    ids = {"project": "p", "domain": domain, "execution": execution, "node": "n0"} | ({"task": task} if task else {})
    return JobIdentity(f"{execution}-n0-0", "", Run(system="flyte", key="", name="", attempt=1, ids=ids))


def workflow(system, name, **ids):
    return JobIdentity(name, "", Run(system=system, key="", name="", attempt=1, ids=ids))


def argo(name, step):
    return workflow("argo", f"{name}-1", workflow=name, node=name + step)


def named(name, owner=""):
    return JobIdentity(name, owner, None)


@pytest.mark.parametrize(
    ("one", "other", "basis"),
    [
        (named("train"), named("train"), "name"),
        (named("train", "ada"), named("train"), "name"),
        (named("train", "ada"), named("train", "bo"), None),
        (named("train-x7k2p"), named("train-bq9zw"), "name_prefix"),
        (named("train-x7k2p", "ada"), named("train-bq9zw"), None),
        (named("nightly-29451840"), named("nightly-29450400"), "name_prefix"),
        (named("sft-2026-03-01-1200"), named("sft-2026-02-27-0915"), "name_prefix"),
        (named("train-x7k2p"), named("train-big-bq9zw"), None),
        (named("llama-7b"), named("llama-70b"), None),
        (named("bert-large"), named("bert-small"), None),
        (named("job-1"), named("job-2"), None),
        (named("ctx-32768"), named("ctx-65536"), None),
        (named("lr-25600"), named("lr-24576"), None),
        (named("ctx-24576"), named("ctx-45678"), None),
        (flyte("a"), flyte("b"), "task"),
        (flyte("a"), flyte("b", task="evaluate"), None),
        (flyte("a"), flyte("b", domain="prod"), None),
        (flyte("a", task=""), flyte("a", task=""), None),
        (
            workflow("metaflow", "t-x7k2p", flow="F", step="a"),
            workflow("metaflow", "t-bq9zw", flow="F", step="a"),
            "task",
        ),
        (
            workflow("metaflow", "t-x7k2p", flow="F", step="a"),
            workflow("metaflow", "t-bq9zw", flow="G", step="a"),
            None,
        ),
        (named("t-x7k2p"), workflow("metaflow", "t-bq9zw", flow="G", step="a"), None),
        (argo("wf-x7k2p", ".train"), argo("wf-bq9zw", ".train"), "task"),
        (argo("wf-x7k2p", ".train"), argo("wf-bq9zw", ".evaluate"), None),
        (argo("wf-x7k2p", ".train"), argo("other-bq9zw", ".train"), None),
    ],
)
def test_which_jobs_are_runs_of_one_thing(one, other, basis):
    assert lineage.basis(one, other) == lineage.basis(other, one) == basis


def test_what_a_new_container_asks_for_is_not_called_the_same():
    cache = {"name": "cache", "image": "cache:1", "args": ["--size=9"], "resources": {"limits": {"memory": "90Gi"}}}
    for runs in (({}, {"others": [cache]}), ({"others": [cache]}, {})):
        found = two_runs(*runs)
        assert words.changed(found) == ["image", "arguments", "resources"]
        assert not {"arguments", "resources"} & set(words.unchanged(found))
