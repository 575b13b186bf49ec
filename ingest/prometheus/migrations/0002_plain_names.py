from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("prometheus", "0001_initial")]

    operations = [
        migrations.RenameModel("Look", "Check"),
        migrations.AlterField(
            "check", "job", models.ForeignKey("history.job", models.CASCADE, related_name="gpu_checks")
        ),
    ]
