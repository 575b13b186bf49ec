from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0009_compressed_logs"),
    ]

    operations = [
        migrations.AddField(model_name="job", name="marked_at", field=models.DateTimeField(null=True)),
        migrations.AddField(model_name="job", name="viewed_until", field=models.DateTimeField(null=True)),
        migrations.AddIndex(
            model_name="job", index=models.Index(fields=["id", "version", "cluster", "namespace"], name="job_versions")
        ),
    ]
