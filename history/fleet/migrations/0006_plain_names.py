from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("fleet", "0005_incident_indexes")]

    operations = [
        migrations.RenameModel("Stay", "NodeUsage"),
        migrations.RenameModel("Stint", "RunInterval"),
    ]
