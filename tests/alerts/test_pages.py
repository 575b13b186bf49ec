import pytest
from django.urls import reverse

from alerts import webhooks
from alerts.models import CHOOSABLE, Mute, Route
from tests.access.helpers import person, signed_in, token_client
from tests.alerts.scenes import Scene, add_route, headlines

FORM = {"name": "#ml", "kinds": [kind.value for kind in CHOOSABLE]}


@pytest.fixture
def admin(clock):
    return signed_in(person("root", is_superuser=True))


def test_an_administrator_adds_tests_edits_and_deletes_a_route(admin, slack):
    url = slack.webhook()
    filters = {"webhook": f" {url}\n", "namespaces": "a, team-*", "labels": "team = vision"}
    seen = admin.post(reverse("route-new"), FORM | filters, follow=True).text
    route = Route.objects.get()
    assert (route.namespaces, route.labels, route.kinds) == (["a", "team-*"], {"team": "vision"}, [])

    seen += admin.post(reverse("route-test", args=[route.id]), follow=True).text
    assert "Slack took the test" in seen
    assert headlines(slack) == ["test from firstfault"]

    seen += admin.get(reverse("route", args=[route.id])).text
    admin.post(reverse("route", args=[route.id]), FORM | {"kinds": ["failed"]})
    route.refresh_from_db()
    assert (webhooks.url_of(route), route.kinds) == (url, ["failed"])
    assert url[-24:] not in seen + str(list(Route.objects.values()))

    assert "No alerts are being sent" in admin.post(reverse("route", args=[route.id]), {"delete": ""}, follow=True).text


@pytest.mark.parametrize(
    ("field", "value", "error"),
    [
        ("webhook", "ftp://127.0.0.1/hush", "It must be like"),
        ("webhook", "http://127.0.0.1/hush hush", "It must be like"),
        ("webhook", "http://127.0.0.1/hush-taken", "has this webhook"),
        ("name", "http://127.0.0.1/hush", "may not be a URL"),
        ("namespaces", "Research", "can match no namespace"),
        ("labels", "team", "is not like key=value"),
        ("labels", "a=1 a=2", "two values"),
        ("kinds", [], "at least one"),
    ],
)
def test_a_bad_route_is_refused_with_the_cause_and_without_the_webhook(field, value, error, admin):
    add_route("http://127.0.0.1/hush-taken")
    page = admin.post(reverse("route-new"), FORM | {"webhook": "http://127.0.0.1/hush", field: value}).text

    assert error in page
    assert "hush" not in page
    assert Route.objects.count() == 1


def test_the_environments_route_can_be_narrowed_but_not_deleted(admin, slack, settings):
    settings.SLACK_WEBHOOK_URL = slack.webhook()
    assert slack.url not in admin.get(reverse("alerts")).text
    admin.post(reverse("route", args=[Route.objects.get().id]), {"kinds": ["failed"], "delete": ""})

    assert Route.objects.get().kinds == ["failed"]


def test_a_dead_webhook_and_a_changed_key_show_on_every_page(admin, slack, clock, settings):
    add_route(url := slack.webhook())
    assert "A route is disabled" not in admin.get(reverse("jobs")).text
    slack.revoke(url)
    Scene().fail()
    clock.run(15)

    assert "A route is disabled" in admin.get(reverse("jobs")).text
    assert all(words in admin.get(reverse("alerts")).text for words in ("404 no_service", "1 alert waits"))
    assert 'firstfault_alerts_pending{cluster="prod"} 1.0' in admin.get(reverse("metrics")).text
    settings.SECRET_KEY = "another"
    assert "The secret key has changed" in signed_in(person("again", is_superuser=True)).get(reverse("alerts")).text


def test_whoever_sees_a_job_may_mute_it_and_nobody_else(route, slack, clock):
    scene = Scene().say()
    mute, unmute, page = (reverse(name, args=[scene.job.uid]) for name in ("job-mute", "job-unmute", "job"))
    reader, outsider = signed_in(person("ada", "prod/research")), signed_in(person("eve", "prod/other"))
    assert mute in reader.get(page).text
    assert (outsider.post(mute).status_code, reader.get(reverse("alerts")).status_code) == (404, 403)

    assert "muted by ada" in reader.post(mute, follow=True).text
    scene.crash()
    clock.run(60)
    assert (outsider.post(unmute).status_code, Mute.objects.count(), slack.messages) == (404, 1, [])
    api, path = token_client("prod/research"), reverse("api-job-alerts", args=[scene.job.uid])
    assert api.get(path).json()["mute"]["by"] == "ada"

    reader.post(unmute)
    scene.fail()
    clock.run(60)
    found = api.get(path).json()
    assert (found["mute"], [(each["kind"], each["status"]) for each in found["alerts"]]) == (None, [("failed", "sent")])


def test_the_log_costs_no_query_a_row(admin, route, django_assert_max_num_queries):
    for _ in range(20):
        Scene().fail()
    with django_assert_max_num_queries(18):
        assert admin.get(reverse("alerts")).text.count("Job failed") == 20
