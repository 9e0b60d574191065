from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audits", "0024_campaigns")]

    operations = [
        migrations.AddField(
            model_name="finding",
            name="became",
            field=models.CharField(blank=True, db_default="", default="", max_length=80),
        ),
    ]
