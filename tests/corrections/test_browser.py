"""A person corrects a verdict and writes a note, in Chromium, against a real server."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from diagnosis import versions
from tests.access.helpers import RECORDINGS
from tests.browser.checks import assert_usable
from tests.support.waiting import eventually

NEXT_RELEASE = "from diagnosis import versions; versions.RULES += 1; from firstfault.cli import main; main()"
EVER = "?since=2020-01-01"


def figures(app):
    causes = {each["cause"] for each in app.api(f"fleet/losses-by-cause/{EVER}")["results"]}
    struck = {each["name"] for each in app.api(f"nodes/{EVER}")["results"] if each["strikes"]}
    return causes, struck, sum(each["corrected"] for each in app.api(f"fleet/corrections/{EVER}")["results"])


def made_by(app):
    [path] = app.home.glob("*.sqlite3")
    with closing(sqlite3.connect(path)) as database:
        return database.execute("select min(made_by) from history_job").fetchone()[0]


def test_a_correction_survives_a_live_update_and_an_upgrade_and_moves_the_fleets_figures(product, page):
    app = product()
    app.run("import", RECORDINGS / "job-rank-raises")
    page.goto(app.serve("--web-only").sign_in_link)
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.set_viewport_size({"width": 390, "height": 800})
    [uid] = (each["uid"] for each in app.api("jobs/")["results"])
    ours = app.api(f"jobs/{uid}/")["incidents"][-1]
    other, before = ours["victims"][0], figures(app)
    assert before == ({"user_error"}, set(), 0)

    watcher = page.context.new_page()
    watcher.goto(f"{app.url}/jobs/{uid}/")
    page.goto(watcher.url)
    page.get_by_role("link", name="Not right?").click()
    page.get_by_label("Which pod failed first?").select_option(other["pod"])
    page.get_by_label("Why?").select_option("network")
    page.get_by_label("Note").fill("Its <b>link</b> flapped.")
    assert_usable(page)

    # Someone else gets there first, and the job's page shows that live.
    writer = {"Authorization": f"Bearer {app.run('token', 'create', 'bot', '--correct').stdout.strip()}"}
    body = {"incident": ours["id"], "pod": None, "category": "hang"}
    assert app.request("POST", f"/api/v1/jobs/{uid}/corrections/", json=body, headers=writer).status == 201
    expect(watcher.locator("#verdict")).to_contain_text("Corrected by token bot")
    watcher.close()
    expect(page.get_by_label("Note")).to_have_value("Its <b>link</b> flapped.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#headline")).to_contain_text("Network fault")
    expect(page.locator("#correction")).to_contain_text("Its <b>link</b> flapped.")
    expect(page.locator("#ours")).to_contain_text(ours["first_failure"]["message"])
    assert_usable(page)
    corrected, moved = app.api(f"jobs/{uid}/")["incidents"], figures(app)
    assert ("network" in moved[0], moved[1:]) == (True, ({other["node"]}, 1))
    assert complaints == []

    job_page = page.url
    page.goto("about:blank")
    app.server.stop()
    app.server = app.spawn("python", "-c", NEXT_RELEASE, "serve", "--web-only", "--port", app.port)
    eventually(lambda: made_by(app) == versions.of_verdicts() + 1)
    eventually(lambda: "http://" in app.server.output)
    assert (app.api(f"jobs/{uid}/")["incidents"], figures(app)) == (corrected, moved)
    page.goto(f"{app.url}/fleet/unknown-errors/{EVER}")
    expect(page.locator("#accuracy tbody tr").first.locator("td").nth(1)).to_have_text("1")
    assert_usable(page)

    page.goto(job_page)
    page.get_by_role("link", name="Change or undo").click()
    page.get_by_role("button", name="Undo the correction").click()
    expect(page.locator("#verdict")).to_contain_text("High confidence")
    assert figures(app) == before

    page.get_by_role("link", name="Add a note").click()
    page.get_by_label("Your note").fill("Known: see the runbook.")
    assert_usable(page)
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator("#notes")).to_contain_text("Known: see the runbook.")
    assert complaints == []
