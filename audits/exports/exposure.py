"""An exposure search as CSV."""

from django.http import StreamingHttpResponse
from django.utils import timezone

from audits.exports.downloads import as_download
from audits.queries.exports import batches
from audits.queries.exposure import Exposure
from audits.spreadsheets import csv_chunks

_HEADER = ("team", "deployment", "deployment_name", "owner", "tier", "agent", "place", "job", "status")
_MATCH = ("kind", "package", "name", "version", "file", "line")
_BATCH = 2000


def exposure_csv(found: Exposure) -> StreamingHttpResponse:
    rows = (
        [
            *(one.team.slug, one.slug, one.name, one.owner, one.tier, one.agent, one.place, one.job, row.status),
            *(getattr(row, name) for name in _MATCH),
            found.reason(row),
        ]
        for batch in batches(found.with_deployments(), _BATCH)
        for row in batch
        for one in [row.deployment]
    )
    chunks = csv_chunks([*_HEADER, *_MATCH, "reason"], rows)
    return as_download(chunks, f"execmap-exposure-{timezone.now():%Y-%m-%d}", "csv")
