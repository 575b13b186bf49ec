"""FIRSTFAULT_ROUTES."""

import json
import re
import textwrap

import pytest
from django.urls import reverse

from alerts import configured, destinations, routes
from alerts.destinations import apprise
from alerts.models import Alert, Route
from firstfault.doctor import configuration, database
from tests.access.helpers import person, signed_in
from tests.alerts.scenes import Scene, headlines
from tests.deploy.chart import CHART, helm, pods, render
from tests.deploy.containers import CHECKOUT
from tests.support.receivers import signing_secret

SLACK = "- name: ml\n  type: slack\n  url: http://127.0.0.1/hush\n"
TYPES = ", ".join(sorted(destinations.by_type()))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name: ml", "line 1: it must be a list"),
        ("- http://127.0.0.1/hush", "line 1: a route must be a mapping"),
        ("- {name: a, type: slack, url: ${HUSH}, secret: hush}", "line 1: it is not valid YAML. Put quotes"),
        ("- " * 2000, "it is not valid YAML"),
        ("#" * 300_000, "at most 256 KiB"),
        (SLACK + "  blames: job", "line 4: blames is no key of a route. Did you mean blame?"),
        (SLACK + "  http://127.0.0.1/hush: x", "line 4: this is no key"),
        (SLACK + "  url: http://127.0.0.1/hush2", "line 4: this key comes twice"),
        (SLACK + "  blame: hardware", "line 4: blame: “hardware” is not one of job, cluster, outside, open."),
        (SLACK + "  blame: http://127.0.0.1/hush", "blame: it holds a URL"),
        (SLACK + "  blame: job\n  category: network", "line 5: category: None of these categories has that blame"),
        (SLACK + "  blame: {a: b}", "an entry of blame must be text"),
        (SLACK + "  namespaces:", "namespaces has an empty entry"),
        (SLACK + "  namespaces: Research", "can match no namespace"),
        (SLACK + "  kinds: []", "at least one kind"),
        (SLACK + "  min_gpus: many", "min_gpus: Enter a whole number"),
        (SLACK + "  min_severity: grave", "not one of warning, critical"),
        (SLACK + "  weekly_summary: off", "must be true or false"),
        (SLACK + "  secret: hush", "takes no secret"),
        (SLACK * 2, "line 4: two routes are named “ml”"),
        (SLACK + SLACK.replace("ml", "other"), "“other” has the same address as “ml”"),
        (SLACK.replace("ml", "#ml"), "Put quotes around one that begins with #"),
        (SLACK.replace("ml", "http://127.0.0.1/hush"), "that is no URL"),
        (SLACK.replace("slack", "teams"), f"line 2: type must be one of {TYPES}."),
        (SLACK.replace("http:", "file:"), "line 3: url must be like"),
        (SLACK.replace("hush", "${NO_SUCH}"), "url needs the variable NO_SUCH, which is not set"),
        (SLACK.replace("hush", "${NO_SUCH:-hush}"), "line 3: url may name a variable only as ${NAME}"),
        (SLACK.replace("  type", "\ttype"), "Line keys up with plain spaces"),
        (SLACK + "  <<: [a]", "<< must name one other route"),
        ("- &a {<<: *a}", "it is not valid YAML"),
        (SLACK.replace("slack", "webhook") + "  secret: whsec_hush", "line 4: secret must be whsec_ and then 24"),
        (SLACK.replace("slack", "pagerduty") + "  routing_key: hush", "line 4: secret must be the key of an Events"),
        (SLACK.replace("slack", "pagerduty") + "  weekly_summary: true", "not for PagerDuty"),
        ("- {name: a, type: apprise, url: 'novel://hush'}", "url must be one that Apprise knows"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_refused_with_its_cause_and_without_a_secret(text, said, settings, capfd):
    settings.ROUTES = text
    (mistake,) = routes.mistakes()

    assert mistake.startswith("FIRSTFAULT_ROUTES")
    assert said in mistake
    assert "hush" not in mistake + capfd.readouterr().err


@pytest.mark.parametrize("text", ["[ada]", "ada: '@ada'", "ada: 'U1> <!channel'", "ada: [U024BE7LH]"])
def test_so_is_one_in_the_slack_ids(text, settings):
    settings.SLACK_IDS = text
    (mistake,) = routes.mistakes()
    assert mistake.startswith("FIRSTFAULT_SLACK_IDS, line 1: ")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("---\n# none yet\n", []),
        ("null", []),
        (SLACK.replace("slack", "Slack"), ["ml"]),
        (SLACK.replace("ml", "ml 👩‍💻"), ["ml 👩‍💻"]),
        (SLACK.replace("- ", "- &ml\n  ") + "- {<<: *ml, name: two, url: 'http://127.0.0.1/2'}", ["ml", "two"]),
    ],
)
def test_it_is_read_as_people_write_it(text, names, settings):
    settings.ROUTES = text
    assert [(each.name, each.type) for each in configured.entries().values()] == [(name, "slack") for name in names]


def test_an_indented_value_is_read_and_its_lines_are_counted_from_the_top(product):
    indented = "\n\n" + textwrap.indent(SLACK + "  blame: hardware", "    ")
    app = product(FIRSTFAULT_ROUTES=indented, FIRSTFAULT_SLACK_IDS="  ada: U024BE7LH\n  bo: nobody")
    said = " ".join(app.run("doctor", check=False).stdout.split())

    assert "FIRSTFAULT_ROUTES, line 6: blame" in said
    assert "FIRSTFAULT_SLACK_IDS, line 2: this is not the id" in said


@pytest.mark.parametrize("password", ["BK3x/Yz+9q", "a:b@c#d?e", "pa%41s"])
def test_a_password_from_a_variable_may_have_any_character(password, settings, monkeypatch):
    monkeypatch.setenv("PASSWORD", password)
    settings.ROUTES = f"- {{name: '{password}', type: apprise, url: 'mailtos://ff:${{PASSWORD}}@ml.test?to=a@ml.test'}}"
    service = apprise._service(configured.entries()[password].address)

    assert (service.host, service.user, service.password) == ("ml.test", "ff", password)


def test_it_says_how_to_install_apprise(settings, monkeypatch):
    monkeypatch.setattr(apprise, "find_spec", lambda name: None)
    settings.ROUTES = "- {name: absent, type: apprise, url: 'json://127.0.0.1'}"

    assert "Apprise, which is not installed. In the checkout, run: pip install '.[apprise]'" in next(routes.mistakes())


def test_a_mistake_in_the_file_stops_the_server(product, tmp_path):
    (tmp_path / "routes.yaml").write_text(SLACK + "  blame: hardware")
    app = product(FIRSTFAULT_ROUTES_FILE=tmp_path / "routes.yaml")
    done = app.run("serve", "--port", app.port, check=False)

    assert done.returncode
    assert "FIRSTFAULT_ROUTES, line 4: blame" in done.stderr
    assert "Traceback" not in done.stderr


def test_doctor_reports_a_mistake_and_a_webhook_that_is_not_signed(db, settings):
    settings.ROUTES = SLACK + "  blame: hardware"
    assert "line 4: blame" in str([*configuration.check(), *database._routes()])
    settings.ROUTES = SLACK.replace("slack", "webhook")
    assert "ml are not signed" in str(configuration.check())


def test_a_route_is_shown_and_cannot_be_changed_and_its_secrets_are_never_stored(
    configure, webhook, clock, monkeypatch
):
    monkeypatch.setenv("SIGNING", webhook.secret)
    route = configure(webhook, secret="${SIGNING}", blame="job", labels={"team": "vision"})
    Scene(labels={"team": "vision"}).fail()
    clock.run(15)
    admin, path = signed_in(person("root", is_superuser=True)), reverse("route", args=[route.id])
    pages = [admin.get(each).text for each in (reverse("alerts"), path)]
    api = admin.get("/api/v1/alerts/routes/")

    assert len(webhook.messages) == 1
    assert all(words in page for page in pages for words in ("read-only", "team=vision", "the job’s fault"))
    (listed,) = api.json()["results"]
    assert (listed["type"], listed["read_only"], listed["blame"]) == ("webhook", True, ["job"])
    assert [admin.post(path, data).status_code for data in ({"delete": ""}, {"kinds": "stuck"})] == [403] * 2
    assert list(Route.objects.values_list("encrypted_webhook", "encrypted_secret", "kinds")) == [("", "", [])]
    seen = str([*pages, api.text, *Route.objects.values(), *Alert.objects.values()])
    assert not any(secret in seen for secret in (webhook.secret, webhook.host))


def test_a_route_keeps_its_log_and_its_pause_through_a_change_and_stops_when_it_is_removed(
    configure, slack, clock, settings
):
    route = configure(slack)
    Scene("first").fail()
    clock.run(15)
    routes.pause(route, "root")
    settings.ROUTES = json.dumps([{"name": route.name, **slack.entry(), "namespaces": "other"}])
    (changed,) = routes.current()
    assert (changed.id, changed.paused_by, changed.namespaces) == (route.id, "root", ["other"])

    routes.resume(changed)
    Scene("waiting", namespace="other").fail()
    settings.ROUTES = ""
    clock.run(15)
    assert (routes.current(), headlines(slack)) == ([], ["first failed"])


def test_the_example_in_the_docs_is_valid(db, settings, monkeypatch):
    settings.ROUTES = re.search(r"```yaml\n(- name.*?)```", (CHECKOUT / "docs/cluster/alerts.md").read_text(), re.S)[1]
    secrets = {"PAGERDUTY_KEY": "0" * 32, "SIGNING_SECRET": signing_secret()}
    for name in re.findall(r"\$\{(\w+)\}", settings.ROUTES):
        monkeypatch.setenv(name, secrets.get(name, "http://127.0.0.1/hook" if "WEBHOOK" in name else "hush"))

    assert {route.type for route in routes.current()} == {"slack", "webhook", "pagerduty", "apprise"}


def test_the_chart_gives_its_routes_to_every_pod(db, tmp_path, settings, monkeypatch):
    monkeypatch.setenv("KEY", "0" * 32)
    given = [{"name": "#ml", "type": "pagerduty", "secret": "${KEY}", "min_gpus": 8, "labels": {"tier": 1}}]
    for pod in pods(render(tmp_path, routes=given, slackIds={"ada": "U024BE7LH"})).values():
        variables = {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}
        settings.ROUTES, settings.SLACK_IDS = variables["FIRSTFAULT_ROUTES"], variables["FIRSTFAULT_SLACK_IDS"]
        assert list(routes.mistakes()) == []
    assert [(each.name, each.min_gpus, each.labels) for each in routes.current()] == [("#ml", 8, {"tier": "1"})]


@pytest.mark.parametrize("key", ["url", "secret", "routing_key"])
def test_the_chart_refuses_a_secret_in_plain_text(key, tmp_path):
    done = helm(tmp_path, "template", CHART, values={"routes": [{"name": "ml", "type": "webhook", key: "hush"}]})

    assert f"The {key} of the route ml is a secret" in done.stderr
    assert "hush" not in done.stderr
