"""The format of a CI job's files. `audits.reading.jobs` finds and reads them, since they only make sense together."""

from audits.core.parsing.spec import Format, Importer

WORKFLOW = Format(name="ci-workflow", syntax="yaml")
IMPORTER = Importer(formats=(WORKFLOW,), read=lambda context: None)
