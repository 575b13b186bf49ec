"""What any release has stored or exported still opens."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.diagnosis.log_parts import DATA

RELEASES = sorted((DATA / "released").iterdir())
PARTS = ("timeline", "pods", "events", "logs", "documents")


def gist(job):
    first = job["first_failure"]
    counts = {"counted": job["retries"]["counted"], "incident_count": job["incident_count"]}
    return {"state": job["state"], "pod": first["pod"], "category": first["category"]} | counts


def explained(app, path):
    [job] = json.loads(app.run("explain", "--json", path).stdout)["jobs"]
    return gist(job)


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_database_and_its_exports_open_whole(product, release):
    app = product()
    app.home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(app.home / "firstfault.sqlite3")) as database:
        database.executescript(gzip.decompress((release / "database.sql.gz").read_bytes()).decode())
    app.serve("--web-only")

    for uid, said in json.loads((release / "said.json").read_text()).items():
        assert gist(app.api(f"jobs/{uid}/")) == said
        parts = {part: app.api(f"jobs/{uid}/{part}/") for part in PARTS}
        assert parts["timeline"]["lanes"]
        assert parts["pods"]["results"]
        app.run("export", uid, uid)
        assert explained(app, uid) == explained(app, release / f"{uid}.tar.gz") == said
