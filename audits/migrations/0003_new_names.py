"""Written by hand. Models and fields get new names, and every table and column keeps its own."""

from django.db import migrations, models
from django.db.migrations.operations.base import Operation


def relation(name: str, table: str, owner: str, field: str, other: str, related_name: str) -> list[Operation]:
    """Gives a model to a many-to-many table that already exists, so that its rows can be sealed."""
    other_name = other.rpartition(".")[2]
    return [
        migrations.CreateModel(
            name=name,
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (owner, models.ForeignKey(f"audits.{owner}", models.CASCADE, related_name="+")),
                (other_name, models.ForeignKey(other, models.CASCADE, related_name="+")),
            ],
            options={"db_table": table, "unique_together": {(owner, other_name)}},
        ),
        migrations.AlterField(
            owner, field, models.ManyToManyField(other, through=f"audits.{name}", blank=True, related_name=related_name)
        ),
    ]


class Migration(migrations.Migration):
    dependencies = [("audits", "0002_postgresql_tuning")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Attempt", "audits_attempt"),
                migrations.RenameModel("Attempt", "DeliveryAttempt"),
                migrations.AlterModelTable("Cell", "audits_cell"),
                migrations.RenameModel("Cell", "PostureCell"),
                migrations.RenameField("posture", "policy_stamp", "analysis_stamp"),
                migrations.AlterField(
                    "posture", "analysis_stamp", models.CharField(db_column="policy_stamp", max_length=64)
                ),
                migrations.RenameField("posture", "glance_json", "summary_json"),
                migrations.AlterField("posture", "summary_json", models.TextField(db_column="glance_json")),
                *relation(
                    "EvidenceBorrower",
                    "audits_evidence_borrowers",
                    "evidence",
                    "borrowers",
                    "audits.deployment",
                    related_name="borrowed_evidence",
                ),
                *relation(
                    "SharedControlTeam",
                    "audits_sharedcontrol_teams",
                    "sharedcontrol",
                    "teams",
                    "accounts.team",
                    related_name="shared_controls",
                ),
                *relation(
                    "SharedControlDeployment",
                    "audits_sharedcontrol_deployments",
                    "sharedcontrol",
                    "deployments",
                    "audits.deployment",
                    related_name="shared_controls",
                ),
            ]
        ),
    ]
