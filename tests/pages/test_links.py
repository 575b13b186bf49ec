import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.pages import links
from tests.pages import scenes
from tests.pages.helpers import imported


def test_a_link_is_filled_in_escaped_and_left_out_where_it_does_not_apply(admin, settings, tmp_path):
    imported(scenes.crash(tmp_path, "train", words="a/b&c"))
    settings.LINKS = """
    - {name: Flyte, url: "https://flyte.{cluster}.example/{flyte.project}/{flyte.execution}"}
    - {name: Logs, url: 'https://logs.example/?q={"pod":"{pod}"}&from={from_ms}&by={label.owner}'}
    - {name: Metaflow, url: "https://metaflow.example/{metaflow.run}"}
    - {name: Elsewhere, url: "https://other.example/", clusters: [prod]}
    """
    assert dict(admin.get("/jobs/train/").context["links"]) == {
        "Flyte": "https://flyte.imported.example/a%2Fb%26c/train",
        "Logs": 'https://logs.example/?q={"pod":"train-1"}&from=1772441700000&by=a%2Fb%26c',
    }


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name: Grafana", "must be a YAML list"),
        ("- [", "must be a YAML list"),
        ("- {name: A, url: 'https://a.example', cluster: prod}", "unknown field `cluster`"),
        ("- {name: A, url: 'javascript:alert(1)'}", "must begin with http"),
        ("- {name: A, url: 'https://a.example{label.host}/'}", "only placeholder allowed"),
        ("- {name: A, url: 'https://a.example/{job}'}", "uses {job}. Known: cluster, namespace, name"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(ImproperlyConfigured, match=complaint) as raised:
        links.parse(text)
    assert "\n" not in str(raised.value)


def test_a_mistake_stops_the_server_as_it_starts(product):
    result = product(FIRSTFAULT_LINKS="- name: A").run("serve", "--web-only", "--port", 0, check=False)
    assert result.returncode
    assert "FIRSTFAULT_LINKS must be" in result.stderr.splitlines()[-1]
