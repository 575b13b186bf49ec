from threading import Event

import pytest
from django.contrib.auth.models import User

from dashboard.access import grants
from dashboard.models import ErrorNote, Token
from firstfault import work
from tests.access.helpers import person, signed_in, token_client
from tests.corrections.scenes import UNKNOWN, failed, rows

TEXT = "Known: see the runbook."


def write(client, scene, text=TEXT):
    url = f"/api/v1/errors/{scene.saved.first_failure.fingerprint}/notes/"
    return client.post(url, {"text": text}, content_type="application/json")


def shown(client, scene):
    """Whether the note shows on that job, and everywhere else for a reader who looks only at its namespace."""
    fingerprint, only = scene.saved.first_failure.fingerprint, {"namespace": scene.namespace}
    paths = [f"/jobs/{scene.uid}/", f"/api/v1/jobs/{scene.uid}/"]
    answers = [client.get(path) for path in paths]
    paths = ["/fleet/errors/", f"/fleet/errors/{fingerprint}/", "/api/v1/fleet/errors/", "/api/v1/fleet/csv/errors/"]
    answers += [client.get(path, only) for path in paths]
    if scene.saved.first_failure.unrecognised:
        answers.append(client.get("/fleet/unknown-errors/", only))
    assert {each.status_code for each in answers} == {200}
    [everywhere] = {TEXT in each.text for each in answers}
    return everywhere


def test_it_shows_wherever_the_error_comes_while_its_writer_may_see_that_namespace(admin):
    jobs = {name: [failed(UNKNOWN.replace("3", str(n)), namespace=name) for n in (3, 12)][1] for name in "abc"}
    writer = person("ana", "a b")
    assert write(signed_in(writer), jobs["a"]).status_code == 201
    assert [shown(admin, jobs[name]) for name in "abc"] == [True, True, False]
    outsider, fingerprint = signed_in(person("cy", "c")), jobs["c"].saved.first_failure.fingerprint
    assert not shown(outsider, jobs["c"])
    for path in ("/fleet/errors/", f"/errors/{fingerprint}/note/", f"/api/v1/errors/{fingerprint}/notes/"):
        assert TEXT not in outsider.get(path).text
        assert TEXT in admin.get(path).text

    grants.replace(writer, grants.parse("prod/b staging/*"))
    assert [shown(admin, jobs[name]) for name in "abc"] == [False, True, False]
    User.objects.filter(id=writer.id).update(is_active=False)
    assert not shown(admin, jobs["b"])


def test_a_token_needs_the_right_and_its_notes_go_with_it(admin):
    scene, _ = failed(), failed()
    assert write(token_client(), scene).status_code == 403
    assert write(token_client("other", corrects=True), scene).status_code == 404
    assert write(token_client("lab", corrects=True), scene).json()["by"] == "token script"
    assert shown(admin, scene)
    Token.objects.update(revoked_at=scene.row.created_at)
    assert not shown(admin, scene)


def test_a_writer_has_one_note_on_an_error_which_only_they_or_an_administrator_may_remove(ana, admin):
    scene, bo = failed(), signed_in(person("bo", "lab"))
    path = f"errors/{scene.saved.first_failure.fingerprint}/notes"
    ids = [write(client, scene, text).json()["id"] for client, text in ((ana, "One."), (ana, "Two."), (bo, "Three."))]
    assert [(each["by"], each["text"]) for each in rows(ana, path)] == [("bo", "Three."), ("ana", "Two.")]
    assert bo.delete(f"/api/v1/{path}/{ids[1]}/").status_code == bo.post(f"/{path}/{ids[1]}/remove/").status_code == 404
    assert ana.delete(f"/api/v1/{path}/{ids[1]}/").status_code == 204
    assert admin.post(f"/{path}/{ids[2]}/remove/").status_code == 302
    assert not ErrorNote.objects.exists()


@pytest.mark.parametrize("text", ["", " \0\n", "x" * 501])
def test_an_empty_or_long_one_is_refused(ana, text):
    assert write(ana, failed(), text).json()["error"]["parameter"] == "text"


def test_it_is_masked_and_stays_text(ana):
    scene, _ = failed(), failed()
    write(ana, scene, "=cmd() <b>with</b> password=hunter2hunter2")
    assert ErrorNote.objects.get().text == "=cmd() <b>with</b> password=[masked]"
    assert "&lt;b&gt;with" in ana.get(f"/jobs/{scene.uid}/").text
    assert ",'=cmd()" in ana.get("/api/v1/fleet/csv/errors/").text


def test_a_chore_masks_what_an_older_release_stored(ana):
    write(ana, failed())
    ErrorNote.objects.update(text="Use password=hunter2hunter2")
    [(written_at,)] = ErrorNote.objects.values_list("written_at")
    next(each for each in work.periodic_tasks(Event(), watch=False) if each.name == "mask-notes").do()
    assert list(ErrorNote.objects.values_list("text", "written_at")) == [("Use password=[masked]", written_at)]


def test_it_stays_when_a_site_rule_gives_the_error_another_category(ana, use_site):
    scene, _ = failed(), failed()
    before = write(ana, scene).json()["fingerprint"]
    use_site("signatures: [{id: lane, phrase: lane * dropped out, category: network}]")
    later, _ = failed(), failed()
    assert later.saved.first_failure.fingerprint != before
    assert shown(ana, later)
