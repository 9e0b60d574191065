from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audits", "0019_exposure_rows")]

    operations = [
        migrations.AddField(
            model_name="repository",
            name="former_place",
            field=models.CharField(blank=True, db_index=True, default="", max_length=500),
        ),
        migrations.AddField(
            model_name="repository",
            name="other_place",
            field=models.CharField(blank=True, db_index=True, default="", max_length=500),
        ),
        migrations.AlterField(
            model_name="discovery",
            name="team_from",
            field=models.CharField(
                choices=[
                    ("person", "a person"),
                    ("manifest", "execmap.yaml"),
                    ("codeowners", "CODEOWNERS"),
                    ("forge", "the forge's teams"),
                    ("topic", "a topic"),
                    ("default", "the source's default"),
                ],
                db_index=True,
                default="person",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="repository",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True), fields=("source", "key"), name="one_row_of_a_key"
            ),
        ),
    ]
