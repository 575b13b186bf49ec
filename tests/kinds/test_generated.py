"""What follows from the kinds, built in or a site's: the table in the docs, and the chart's grants."""

import pytest
import yaml

from diagnosis.kinds import KINDS
from firstfault import site_file
from scripts.docs import kinds
from tests.deploy.chart import CHART, helm, pods, render
from tests.deploy.test_chart import NAMESPACED, NODES, rights, watching


def example():
    """Every site file in the docs, as one."""
    blocks = kinds.PAGE.read_text().split("```yaml\n")[1:]
    return {"kinds": [kind for block in blocks for kind in yaml.safe_load(block.partition("```")[0])["kinds"]]}


def test_every_kind_has_its_rows_for_the_table():
    assert all(vars(kind).get("rows") for kind in KINDS)


@pytest.mark.parametrize("namespaces", [[], ["default"]])
def test_the_chart_grants_the_sites_kinds_and_gives_every_container_the_site(tmp_path, namespaces):
    site = example()
    objects = render(tmp_path, site=site, namespaces=namespaces)
    own = {right for kind in site["kinds"] for right in watching(kind["group"], kind["plural"])}
    assert own
    assert rights(objects) == (
        {"default": NAMESPACED | own, None: NODES} if namespaces else {None: NAMESPACED | own | NODES}
    )
    for spec in pods(objects).values():
        for container in (*spec.get("initContainers", []), *spec["containers"]):
            (value,) = (each["value"] for each in container["env"] if each["name"] == "FIRSTFAULT_SITE")
            assert site_file.parse(value, "The value").kinds == site_file.parse(yaml.dump(site), "The docs").kinds


@pytest.mark.parametrize(
    ("group", "plural"), [("", "secrets"), ("acme.dev", "*"), ("*", "runs"), ("a.dev", "runs/exec")]
)
def test_the_chart_grants_nothing_but_a_custom_resource(tmp_path, group, plural):
    values = {"site": {"kinds": [{"group": group, "kind": "Run", "plural": plural}]}}
    done = helm(tmp_path, "template", CHART, values=values)
    assert done.returncode
    assert "does not match" in done.stderr.lower()
