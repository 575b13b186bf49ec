from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser, Group
from django.core.exceptions import ValidationError
from django.http import Http404
from django.utils import timezone

from dashboard.access import grants, scope, tokens
from dashboard.models import Identity, Token
from ingest.models import Shard
from tests.access.helpers import bare_job, person

pytestmark = pytest.mark.django_db
ALL = "eu/a eu/b us/a us/b"


@pytest.fixture(autouse=True)
def jobs(db):
    for place in ALL.split():
        bare_job(*place.split("/"))


def seen(principal):
    return " ".join(sorted(f"{job.cluster}/{job.namespace}" for job in scope.visible_jobs(principal)))


def token(granted="", **options):
    return tokens.find(tokens.create("script", places=grants.parse(granted), **options))


@pytest.mark.parametrize(
    ("granted", "expected"),
    [
        ("", ""),
        ("*", ALL),
        ("a", "eu/a us/a"),
        ("eu/a", "eu/a"),
        ("eu/*", "eu/a eu/b"),
        ("eu/a, us/b", "eu/a us/b"),
        ("eu/* b", "eu/a eu/b us/b"),
        ("asia/* c", ""),
    ],
)
def test_a_person_sees_what_is_granted(granted, expected):
    assert seen(person(granted=granted)) == expected


def test_a_stranger_sees_nothing_and_an_administrator_everything():
    assert seen(AnonymousUser()) == ""
    assert seen(person(is_superuser=True)) == ALL


def test_a_job_is_hidden_until_its_first_verdict():
    bare_job("asia", "a", version=0)
    assert seen(person(is_superuser=True)) == ALL


def test_local_groups_and_the_providers_groups_add_their_grants():
    user = person()
    for name, granted in [("local", "eu/a"), ("provided", "us/b"), ("other", "*")]:
        grants.add(Group.objects.create(name=name), grants.parse(granted))
    user.groups.add(Group.objects.get(name="local"))
    Identity.objects.create(user=user, issuer="https://idp.test", subject="1", groups=["provided", "unknown"])
    assert seen(user) == "eu/a us/b"


@pytest.mark.parametrize(
    ("owners", "own", "expected"),
    [("a", "", "eu/a us/a"), ("a", "eu/*", "eu/a"), ("eu/a", "*", "eu/a"), ("eu/a", "b", ""), ("", "*", "")],
)
def test_a_persons_token_sees_only_what_both_may(owners, own, expected):
    assert seen(token(own, owner=person(granted=owners))) == expected


def test_a_token_with_no_owner_sees_its_own_grants_and_is_no_administrator():
    assert seen(token("us/*")) == "us/a us/b"
    assert seen(token()) == ALL
    assert not scope.is_admin(token(owner=person(is_superuser=True)))


@pytest.mark.parametrize("change", [{"is_active": False}, {"is_superuser": False}])
def test_a_principal_in_hand_loses_what_is_withdrawn(change):
    admin = person(is_superuser=True)
    theirs = token(owner=admin)
    type(admin).objects.update(**change)
    assert (seen(admin), seen(theirs), scope.is_admin(admin)) == ("", "", False)


@pytest.mark.parametrize("column", ["revoked_at", "expires_at"])
def test_a_token_in_hand_stops_when_revoked_or_expired(column):
    held = token()
    Token.objects.update(**{column: timezone.now() - timedelta(seconds=1)})
    assert seen(held) == ""


def test_a_watched_job_goes_before_its_import_unless_only_that_is_granted():
    watched = bare_job("eu", "a", uid="twice")
    imported = bare_job("imported", "a", uid="twice", imported=True)
    assert scope.job_or_404(person("both", "a"), "twice") == watched
    assert scope.job_or_404(person("files", "imported/*"), "twice") == imported
    with pytest.raises(Http404):
        scope.job_or_404(person("neither", "b"), "twice")


def test_watches_are_shown_without_other_peoples_namespaces():
    shared = Shard.objects.create(name="eu-1", cluster="eu", namespaces=["a", "b"])
    for namespace in ("a", "b", ""):
        shared.streams.create(resource="pods" if namespace else "nodes", namespace=namespace)
    Shard.objects.create(name="eu-2", cluster="eu", namespaces=["c"])
    Shard.objects.create(name="us", cluster="us")

    [watch] = scope.visible_clusters(person("narrow", "eu/a"))
    assert (watch.namespaces, {stream.namespace for stream in watch.streams}) == (["a"], {"a", ""})
    assert sorted(watch.cluster for watch in scope.visible_clusters(person("wide", "c"))) == ["eu", "us"]
    assert scope.visible_clusters(person("new")) == []


def test_a_cluster_may_be_named_as_on_eks():
    name = "arn:aws:eks:us-east-1:123456789012:cluster/prod"
    assert grants.parse(f"{name}/a") == [(name, "a")]


@pytest.mark.parametrize("text", ["team-*", "eu/", "/a", "Research", "e*/a", "a\0"])
def test_a_malformed_grant_is_named(text):
    with pytest.raises(ValidationError, match="is not a grant"):
        grants.parse(f"eu/a {text}")
