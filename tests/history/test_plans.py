"""SQLite plans without statistics, so a plan on a few rows is the plan on a million."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from history import placing, verdicts

WHOLE_TABLE = re.compile(r"SCAN history_\w+$|Seq Scan on history_|\(cluster=\?\)")


def test_storing_and_diagnosing_read_no_whole_table(scene):
    (pod,) = scene.job().start()
    pod.end(1)
    with CaptureQueriesContext(connection) as queries:
        scene.store()
        verdicts.refresh_due()
        placing.sweep("cluster", [])
    reads = [query["sql"] for query in queries if query["sql"].startswith(("SELECT", "UPDATE", "DELETE"))]
    assert any("history_fact" in query for query in reads)
    with connection.cursor() as cursor:
        explain = "EXPLAIN QUERY PLAN"
        if connection.vendor == "postgresql":  # it then scans only where no index would do
            cursor.execute("SET LOCAL enable_seqscan = off")
            explain = "EXPLAIN"
        plans = {query: [step[-1] for step in cursor.execute(f"{explain} {query}")] for query in reads}
    assert {query: plan for query, plan in plans.items() if any(map(WHOLE_TABLE.search, plan))} == {}
