from django.db import migrations


class Migration(migrations.Migration):
    """Renames two models. Their tables keep the names by which release 0.1 writes to them in a rolling upgrade."""

    dependencies = [("fleet", "0005_incident_indexes")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Stay", "NodeUsage"),
                migrations.AlterModelTable("NodeUsage", "fleet_stay"),
                migrations.RenameModel("Stint", "RunInterval"),
                migrations.AlterModelTable("RunInterval", "fleet_stint"),
            ]
        ),
    ]
