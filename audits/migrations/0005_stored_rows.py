"""Written by hand. It fills the new columns from what is stored. Reading the files again then adds the other rows."""

import json
from contextlib import suppress
from typing import Any

from django.db import DatabaseError, migrations, transaction
from django.db.models import TextField, Value
from django.db.models.functions import Concat, Lower, Replace, StrIndex, Substr

# A short pending list, since every search reads it whole.
SEARCH_INDEX = """
CREATE INDEX IF NOT EXISTS software_by_text ON audits_software USING gin (search_text gin_trgm_ops)
    WITH (gin_pending_list_limit = 256);
"""


def add_index(apps: Any, schema_editor: Any) -> None:
    """It only adds speed, so a server without pg_trgm goes without it."""
    if schema_editor.connection.vendor == "postgresql":
        with suppress(DatabaseError), transaction.atomic(using=schema_editor.connection.alias):
            schema_editor.execute(SEARCH_INDEX)


def fill(apps: Any, schema_editor: Any) -> None:
    names = ("Software", "AdvisoryRecord", "AdvisoryName", "Total", "DayTotal", "Contribution")
    software, records, aliases, totals, days, contributions = (
        apps.get_model("audits", name).objects.using(schema_editor.connection.alias) for name in names
    )
    software.filter(deployment__lifecycle="retired").delete()
    name = Substr("package", StrIndex("package", Value(":")) + 1)
    software.update(search_text=Replace(Lower(name), Value("_"), Value("-")))
    aliases.bulk_create(
        (
            aliases.model(record_id=pk, name=one.upper()[:400])
            for pk, own, text in records.values_list("pk", "name", "advisory_json").iterator()
            for one in {own, *json.loads(text)["aliases"]}
        ),
        batch_size=1000,
    )

    # Every deployment so far is a repository's.
    contributions.update(place="repository")
    narrowest = totals.exclude(tier__in=["", "*"]).exclude(agent="*")
    days.filter(total__in=narrowest).update(total=Concat(Value("repository/"), "total", output_field=TextField()))
    narrowest.update(key=Concat(Value("repository/"), "key"), place="repository")
    totals.bulk_create(
        totals.model(
            key=f"repository/{team}/*/*/", team_id=team, tier="*", agent="*", place="repository", categories=text
        )
        for team, text in totals.filter(tier="", team__isnull=False).values_list("team", "categories")
    )


def copy_baseline_versions(apps: Any, schema_editor: Any) -> None:
    audits, deployments = (
        apps.get_model("audits", name).objects.using(schema_editor.connection.alias) for name in ("Audit", "Deployment")
    )
    for rows, column in ((audits, "assessment_json"), (deployments, "posture__assessment_json")):
        judged = rows.exclude(verdict="").values_list("pk", column).iterator(chunk_size=200)
        versions = {pk: json.loads(text)["judgement"]["baseline_version"] for pk, text in judged}
        later = [rows.model(pk=pk, baseline_version=version) for pk, version in versions.items() if version != 1]
        rows.bulk_update(later, ["baseline_version"], batch_size=400)


def list_the_work(apps: Any, schema_editor: Any) -> None:
    """The `migrate` command does it afterwards. A database that was never used gets no rows."""
    cleanup = apps.get_model("audits", "Cleanup")
    if not apps.get_model("audits", "Event").objects.exists():
        return
    # In this order: deployments need the organization's old answers, and evaluations what was cleaned before them.
    for kind in ("deployment", "layer_file", "organization", "import", "evaluation"):
        ids = apps.get_model("audits", kind.replace("_", "")).objects.order_by("pk").values_list("pk", flat=True)
        cleanup.objects.bulk_create((cleanup(kind=kind, row_id=pk) for pk in ids), batch_size=400)
    cleanup.objects.create(kind="storage")


class Migration(migrations.Migration):
    dependencies = [("audits", "0004_sources_machines_campaigns_and_probes")]
    operations = [
        migrations.RunPython(add_index, migrations.RunPython.noop),
        migrations.RunPython(fill),
        migrations.RunPython(copy_baseline_versions),
        migrations.RunPython(list_the_work),
    ]
