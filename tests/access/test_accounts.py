"""What a change to an account does, whether it is made on the People page or by a command."""

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from dashboard.access import grants, links, scope
from firstfault.cli import user as user_command
from firstfault.serving import _welcome
from tests.access.forms import inputs
from tests.access.helpers import PASSWORD, person, signed_in

pytestmark = pytest.mark.django_db

NEW_PASSWORD = "another long phrase"


def edit(admin, user, **changes):
    path = f"/people/{user.id}/"
    return admin.post(path, inputs(admin.get(path)) | changes, follow=True)


def is_in(client):
    return client.get("/tokens/").status_code == 200


def sign_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code


@pytest.mark.parametrize("by", ["page", "command"])
def test_sessions_and_links_do_not_come_back_when_a_person_is_enabled(admin, firstfault, by):
    user = person()
    before, link = signed_in(user), links.path_for(user)
    for action, ticked in (("disable", []), ("enable", "on")):
        edit(admin, user, is_active=ticked) if by == "page" else firstfault("user", action, "reader")

    assert not is_in(before)
    before.get(link)
    assert not is_in(before)
    before.get(firstfault("user", "link", "reader").strip())
    assert is_in(before)
    assert is_in(admin)


def test_nor_do_the_sessions_of_someone_whom_an_earlier_release_disabled(firstfault):
    before = signed_in(person())
    User.objects.update(is_active=False)
    firstfault("user", "enable", "reader")
    assert not is_in(before)


def test_enabling_someone_who_is_enabled_ends_nothing(firstfault):
    before = signed_in(person())
    firstfault("user", "enable", "reader")
    assert is_in(before)


def test_a_new_password_ends_the_links_made_before_it(admin, client):
    link = links.path_for(user := person())
    edit(admin, user, new_password=NEW_PASSWORD)
    client.get(link)
    assert not is_in(client)


@pytest.mark.parametrize("by", ["page", "command", "creating on the page", "creating by command"])
def test_a_new_password_ends_a_lockout(admin, firstfault, by):
    user = None if by.startswith("creating") else person()
    assert [sign_in("reader", "wrong") for _ in range(5)][-1] == 429
    if by == "page":
        edit(admin, user, new_password=NEW_PASSWORD)
    elif by == "creating on the page":
        admin.post("/people/new/", {"username": "reader", "new_password": NEW_PASSWORD, "is_active": "on"})
    else:
        firstfault("user", "password" if user else "create", "reader", typed=NEW_PASSWORD)
    assert sign_in("reader", NEW_PASSWORD) == 302


def test_a_password_is_not_lost_when_the_form_is_refused_for_something_else(admin):
    user = person()
    refused = edit(admin, user, new_password=NEW_PASSWORD, places="Bad")
    assert NEW_PASSWORD not in refused.text
    admin.post(f"/people/{user.id}/", inputs(refused) | {"places": "good"})
    assert sign_in("reader", NEW_PASSWORD) == 302


@pytest.mark.parametrize("holder", ["people", "groups"])
def test_a_form_that_was_opened_before_a_change_is_refused(admin, holder):
    user, group = person(), Group.objects.create(name="vision")
    user.groups.add(group)
    edited = user if holder == "people" else group
    grants.add(edited, grants.parse("a b"))
    path = f"/{holder}/{edited.id}/"
    first, second = inputs(admin.get(path)), inputs(admin.get(path))
    admin.post(path, first | {"places": "a"})
    refused = admin.post(path, second, follow=True)

    assert scope.places(user) == {("*", "a")}
    assert "Nothing was saved" in refused.text
    admin.post(path, inputs(refused) | {"places": "c"})
    assert scope.places(user) == {("*", "c")}


def test_a_form_stays_stale_through_a_mistake_and_does_not_enable_the_disabled(admin, firstfault):
    user = person()
    refused = edit(admin, user, places="Bad")
    firstfault("user", "disable", "reader")
    admin.post(f"/people/{user.id}/", inputs(refused) | {"places": "good"})
    assert not User.objects.get(id=user.id).is_active


def test_a_persons_own_sign_in_does_not_make_their_form_stale(admin):
    user = person()
    form = inputs(admin.get(f"/people/{user.id}/"))
    sign_in("reader", PASSWORD)
    assert "Saved reader" in admin.post(f"/people/{user.id}/", form, follow=True).text


def test_what_changed_while_a_password_was_typed_stays(firstfault, monkeypatch):
    person()
    ask = user_command._ask_for_password
    monkeypatch.setattr(
        user_command, "_ask_for_password", lambda user: (User.objects.update(is_active=False), ask(user))
    )
    firstfault("user", "password", "reader", typed=NEW_PASSWORD)
    assert not User.objects.get().is_active


@pytest.mark.parametrize(("taken", "wanted"), [("bob", "Bob"), ("Émile", "émile")])
def test_names_that_differ_only_in_case_cannot_be_made(admin, firstfault, taken, wanted):
    person(taken)
    assert "exists" in admin.post("/people/new/", {"username": wanted, "new_password": PASSWORD}).text
    assert "exists" in edit(admin, person(), username=wanted).text
    assert "exists" in firstfault("user", "create", wanted, typed=PASSWORD, status=1)
    assert not User.objects.filter(username=wanted).exists()


def test_two_such_names_from_before_can_still_be_edited_and_one_renamed(admin):
    upper, lower = person("Bob"), person("bob")
    assert "Saved Bob" in edit(admin, upper, places="a").text
    assert "Saved robert" in edit(admin, lower, username="robert").text
    assert "Saved BOB" in edit(admin, upper, username="BOB").text


def test_the_local_administrator_is_the_same_account_after_a_rename(client):
    client.get(links.sign_in_path())
    edit(client, User.objects.get(), username="ops", new_password=NEW_PASSWORD)
    assert "as ops" in _welcome("127.0.0.1", "http://localhost")
    assert User.objects.count() == 1

    person("admin")
    other = Client()
    other.get(links.sign_in_path())
    assert "Menu for ops" in other.get("/people/").text


def test_the_local_administrator_takes_no_name_that_differs_only_in_case():
    person("Admin")
    assert links.local_admin().username == "admin-2"


def test_no_link_is_printed_for_a_disabled_administrator(firstfault):
    links.local_admin()
    firstfault("user", "disable", "admin")
    assert "/sign-in/link/" not in _welcome("127.0.0.1", "http://localhost")


def test_a_printed_link_says_whom_it_signs_in(firstfault):
    person()
    assert "as admin, an administrator" in firstfault("user", "link", stderr=True)
    assert "as reader," in (said := firstfault("user", "link", "reader", stderr=True))
    assert "administrator" not in said
