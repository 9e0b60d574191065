"""Written by hand. Each step only adds speed, so a server that cannot take one goes without it."""

from contextlib import suppress

from django.db import DatabaseError, migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# A short pending list, since every search reads it whole.
SEARCH_INDEX = """
CREATE EXTENSION IF NOT EXISTS pg_trgm;
CREATE INDEX IF NOT EXISTS deployments_by_text ON audits_deployment USING gin (search_text gin_trgm_ops)
    WITH (gin_pending_list_limit = 256);
"""
# These columns go together, and the planner would take them for independent.
CELL_STATISTICS = """
CREATE STATISTICS IF NOT EXISTS cells_alike (mcv) ON category, composition, state, required FROM audits_cell;
ALTER STATISTICS cells_alike SET STATISTICS 500;
"""
QUICK_COMPRESSION = """
ALTER TABLE audits_audit ALTER assessment_json SET COMPRESSION lz4;
ALTER TABLE audits_posture ALTER assessment_json SET COMPRESSION lz4, ALTER policy_json SET COMPRESSION lz4;
ALTER TABLE audits_revision ALTER boundary_json SET COMPRESSION lz4;
ALTER TABLE audits_total ALTER categories SET COMPRESSION lz4, ALTER compositions SET COMPRESSION lz4;
ALTER TABLE audits_contribution ALTER categories SET COMPRESSION lz4, ALTER compositions SET COMPRESSION lz4;
"""


def tune(apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    if schema_editor.connection.vendor == "postgresql":
        for statements in (SEARCH_INDEX, CELL_STATISTICS, QUICK_COMPRESSION):
            with suppress(DatabaseError), transaction.atomic(using=schema_editor.connection.alias):
                schema_editor.execute(statements)


class Migration(migrations.Migration):
    dependencies = [("audits", "0001_initial")]
    operations = [migrations.RunPython(tune, migrations.RunPython.noop)]
