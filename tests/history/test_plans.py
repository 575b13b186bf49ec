"""SQLite plans without statistics, so a plan on a few rows is the plan on a million."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from history import ownership, redo, verdicts
from history.models import Job
from tests.access.helpers import person, signed_in
from tests.history.releases import release
from tests.history.test_redo import fail

WHOLE_TABLE = re.compile(r"SCAN history_\w+$|Seq Scan on history_|\(cluster=\?\)")


def test_storing_and_diagnosing_read_no_whole_table(scene):
    (pod,) = scene.job().start()
    pod.end(1)
    with CaptureQueriesContext(connection) as queries:
        scene.store()
        verdicts.refresh_due()
        ownership.sweep("cluster", [])
    assert any("history_fact" in query["sql"] for query in queries)
    assert {query: plan for query, plan in plans(queries).items() if any(map(WHOLE_TABLE.search, plan))} == {}


def test_looking_for_stale_rows_reads_no_whole_table_and_sorts_nothing(scene):
    scene.job()
    scene.store()
    verdicts.refresh_due()
    with CaptureQueriesContext(connection) as queries:
        redo.redo_stale()
    found = plans(queries)
    steps = [step for plan in found.values() for step in plan]
    assert [step for step in steps if WHOLE_TABLE.search(step) or re.search("TEMP B-TREE|Sort", step)] == []
    for index in ("job_overwritten", "log_overwritten", "job_by_maker", "log_by_maker", "fact_by_maker"):
        assert any(index in step for step in steps), found


def test_redoing_a_job_finds_its_rows_by_the_job_and_not_among_all_that_are_stale(scene):
    with release(-1):
        fail(scene)
    job = Job.objects.get()
    with CaptureQueriesContext(connection) as queries:
        redo._reread(job, lambda: True)
    # Postgres chooses by statistics, which a few rows do not give.
    wrong = re.compile(f"{WHOLE_TABLE.pattern}|INDEX \\w+_by_maker")
    assert {query: plan for query, plan in plans(queries).items() if any(map(wrong.search, plan))} == {}


def test_the_job_list_counts_its_jobs_without_sorting_them(db):
    admin = signed_in(person("admin", is_superuser=True))
    with CaptureQueriesContext(connection) as queries:
        admin.get("/")
    (plan,) = plans(query for query in queries if "GROUP BY" in query["sql"]).values()
    assert [step for step in plan if re.search("TEMP B-TREE|Sort", step)] == []


def plans(queries):
    reads = [query["sql"] for query in queries if query["sql"].startswith(("SELECT", "UPDATE", "DELETE"))]
    with connection.cursor() as cursor:
        explain = "EXPLAIN QUERY PLAN"
        if connection.vendor == "postgresql":
            # It then scans and sorts only where no index would do, even once it knows how small the tables are.
            cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.execute("SET LOCAL enable_sort = off")
            explain = "EXPLAIN"
        return {query: [step[-1] for step in cursor.execute(f"{explain} {query}")] for query in reads}
