"""Makes a release's samples, which every later release must open whole. tests/data/README.md lists the files.

The same data goes into SQLite and into Postgres. Beside each database go the answers that the API gave from it.
"""

import gzip
import json
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from tests.support.product import Product
from tests.support.programs import program
from tests.support.servers import Postgres, Redis

# Made up for the samples, and public.
SETTINGS = {"FIRSTFAULT_SECRET_KEY": "the key of the samples, which protects nothing"}
PASSWORD = "the password of the samples"
WEBHOOK = "https://hooks.example.invalid/samples"

JOB_PARTS = ("pods", "events", "logs", "documents", "series", "corrections")
Fill = Callable[[Product], None]


def write_sqlite(app: Product, fill: Fill, folder: Path) -> None:
    fill(app)
    answers = _write_answers(app, folder / "sqlite.answers.json.gz")
    (folder / "exports").mkdir()
    for job in answers["jobs/?limit=200"]["results"]:
        app.run("export", job["uid"], folder / "exports" / f"{job['uid']}.tar.gz")
    with closing(sqlite3.connect(app.home / "firstfault.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(copy := app.folder / "copy.sqlite3")])
    (folder / "sqlite.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


def write_postgres(app: Product, fill: Fill, folder: Path) -> None:
    with Postgres() as postgres, Redis() as redis:
        app.env |= {"DATABASE_URL": (url := postgres.new_database()), "REDIS_URL": redis.url}
        fill(app)
        _write_answers(app, folder / "postgres.answers.json.gz")
        pg_dump = Path(program("postgres")).resolve().with_name("pg_dump")
        subprocess.run([pg_dump, "--format=custom", "--file", folder / "postgres.dump", url], env=app.env, check=True)


def _write_answers(app: Product, file: Path) -> dict[str, Any]:
    """Stops the server afterwards."""
    answers: dict[str, Any] = {}

    def ask(path: str) -> list[dict[str, Any]]:
        answers[path] = answer(app, path)
        rows: list[dict[str, Any]] = answers[path].get("results", []) if isinstance(answers[path], dict) else []
        return rows

    now = datetime.now(UTC)
    period = f"since={now - timedelta(days=30):%Y-%m-%dT%H:%M:%SZ}&until={now:%Y-%m-%dT%H:%M:%SZ}"
    for job in ask("jobs/?limit=200"):
        for part in JOB_PARTS:
            rows = ask(f"jobs/{job['uid']}/{part}/" + "?limit=200" * (part not in ("series", "corrections")))
            for log in rows if part == "logs" else ():
                if not log["missing"]:
                    ask(f"jobs/{job['uid']}/logs/{log['id']}/")
        if failure := job["first_failure"]:
            if failure["fingerprint"]:
                ask(f"errors/{failure['fingerprint']}/notes/")
            if failure["node"] and not job["imported"]:
                ask(f"nodes/{failure['node']}/?{period}")
    ask("outbreaks/")
    ask("alerts/routes/")
    app.stop()
    file.write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))
    return answers


def answer(app: Product, path: str) -> Any:
    """The JSON or the text at /api/v1/PATH."""
    response = app.request("GET", f"/api/v1/{path}")
    assert response.status == 200, f"{response.status} for {path}"
    return response.json() if "json" in response.headers["Content-Type"] else response.data.decode()
