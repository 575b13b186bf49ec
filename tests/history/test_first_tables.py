"""In a rolling upgrade, release 0.1 goes on using the migrated database."""

from django.db import connection
from django.db.migrations.loader import MigrationLoader


def test_every_table_and_column_of_the_jobs_and_the_fleet_in_0_1_can_still_be_read(db):
    first = MigrationLoader(connection).project_state([("history", "0001_initial"), ("fleet", "0001_initial")])
    models = list(first.apps.get_models())

    assert {"fleet_stay", "fleet_stint", "history_job"} <= {model._meta.db_table for model in models}
    for model in models:
        assert list(model.objects.all()) == []
