"""Files to download, for the pages and the API alike: the fleet's exports by file name, and attachments."""

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from wsgiref.util import FileWrapper

from django.http import FileResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from audits.exports import tables
from audits.exports.cyclonedx import cyclonedx_chunks
from audits.exports.oscal import oscal_chunks
from audits.models import Attachment
from audits.queries.deployments import Selection
from audits.spreadsheets import XLSX_TYPE, csv_chunks, xlsx_file
from governance.accounts.models import User

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": XLSX_TYPE,
    "json": "application/json",
    "zip": "application/zip",
    "patch": "text/x-diff",
}


@dataclass(frozen=True)
class Export:
    name: str
    title: str
    summary: str
    # Takes the user and the selection. It gives a table, or the chunks of a JSON document.
    make: Callable[..., Any]
    formats: tuple[str, ...] = ("csv", "xlsx")


EXPORTS = [
    Export(
        "categories",
        "Category matrix",
        "A row for each active deployment, with its state in each category.",
        tables.category_table,
    ),
    Export(
        "compositions",
        "Composition matrix",
        "A row for each active deployment, with its state on each composition.",
        tables.composition_table,
    ),
    Export(
        "findings",
        "Findings",
        "The open findings of deployments that are not retired, with owners, dates and fixes.",
        tables.finding_table,
    ),
    Export(
        "deployments",
        "Deployments",
        "The register of deployments, in the columns that the import reads.",
        tables.deployment_table,
    ),
    Export(
        "frameworks",
        "Framework coverage",
        "OWASP Agentic, ATLAS and NIST 800-53, by execmap's own, model-labelled mappings. No claim of compliance.",
        tables.framework_table,
    ),
    Export(
        "oscal",
        "OSCAL assessment results",
        "A result for each active deployment. Only what is verified or passed is satisfied.",
        oscal_chunks,
        ("json",),
    ),
    Export(
        "cyclonedx",
        "CycloneDX 1.6 inventory",
        "The agents, models, sandbox runtimes, tool servers and extensions of active deployments.",
        cyclonedx_chunks,
        ("json",),
    ),
]
FILES = {f"{export.name}.{extension}": (export, extension) for export in EXPORTS for extension in export.formats}


def export_file(file: str, user: User, selection: Selection, **filters: Any) -> StreamingHttpResponse:
    export, extension = FILES[file]
    content = export.make(user, selection, **filters)
    if extension == "csv":
        content = csv_chunks(*content)
    elif extension == "xlsx":
        workbook = xlsx_file({export.title: content})
        content = FileWrapper(workbook)
        # Django closes a reply that it sends, but not one that is dropped, as after an error in a middleware.
        weakref.finalize(content, workbook.close)
    return as_download(content, f"execmap-{export.name}-{timezone.now():%Y-%m-%d}", extension)


def as_download(chunks: Iterable[bytes], stem: str, extension: str) -> StreamingHttpResponse:
    headers = {
        "Content-Type": MEDIA_TYPES[extension] + ("; charset=utf-8" if extension == "csv" else ""),
        "Content-Disposition": content_disposition_header(True, f"{stem}.{extension}"),
        "Cache-Control": "private, no-store",
    }
    return StreamingHttpResponse(chunks, headers=headers)


def download(attachment: Attachment) -> FileResponse:
    """Sends an attachment as plain bytes to save, so that it can never run as a page of this site."""
    content = BytesIO(attachment.content.data)
    return FileResponse(content, as_attachment=True, filename=attachment.name, content_type="application/octet-stream")
