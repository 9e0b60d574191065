"""The evidence pack: one audit and all that it rested on, in a zip that can be checked without execmap."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from wsgiref.util import FileWrapper
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.contrib.staticfiles import finders
from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.template.loader import render_to_string

from audits.core.boundary.digests import digest_of
from audits.exports.downloads import as_download
from audits.exports.reports import deployment_report
from audits.models import Attachment, AttachmentContent, Audit
from audits.queries.past_evidence import OwnRecord
from audits.queries.reviews import Comparison

_LONGEST_NAME = 80


def evidence_pack(audit: Audit) -> StreamingHttpResponse:
    return as_download(pack_chunks(audit, audit.taken_at), f"execmap-{audit.deployment.slug}-audit-{audit.pk}", "zip")


def pack_chunks(audit: Audit, moment: datetime) -> Iterator[bytes]:
    """Its report leaves out what had run out by `moment`."""
    return _zipped(_with_manifest(_members(audit, moment)), audit.taken_at)


def zip_entry(path: str, moment: datetime) -> ZipInfo:
    entry = ZipInfo(path, moment.timetuple()[:6])
    entry.external_attr, entry.compress_type = 0o100644 << 16, ZIP_DEFLATED
    return entry


def _safe_name(number: int, name: str) -> str:
    """A file name for the zip. The number keeps it unique, not hidden, and not one that an agent would load."""
    letters = "".join(one for one in unicodedata.normalize("NFKD", name) if not unicodedata.combining(one))
    plain = re.sub(r"[^A-Za-z0-9._]+", "-", letters)[-_LONGEST_NAME:].strip(".-")
    return f"{number}-{plain or 'file'}"


def _attachment_path(attachment: Attachment) -> str:
    return f"attachments/{_safe_name(attachment.pk, attachment.name)}"


def json_bytes(value: Any) -> bytes:
    return f"{json.dumps(value, cls=DjangoJSONEncoder, indent=2, ensure_ascii=False)}\n".encode()


def _members(audit: Audit, moment: datetime) -> Iterator[tuple[str, bytes]]:
    report, revision = deployment_report(audit, moment), audit.revision
    files = {f"files/{_safe_name(number, one.path)}": one for number, one in enumerate(revision.files.all(), 1)}
    attachments = {_attachment_path(one): one for row in report["evidence"] for one in row.evidence.attachments.all()}
    styles = "".join(
        Path(str(finders.find(f"execmap/{name}.css"))).read_text("utf-8") for name in ("execmap", "report")
    )
    enclosed = [*((path, one.path) for path, one in files.items()), *((p, one.name) for p, one in attachments.items())]
    page = render_to_string("exports/deployment_report.html", report | {"styles": styles, "enclosed": enclosed})
    yield "report.html", page.encode()
    described = [
        {"path": path, "name": one.path, "layer": one.layer, "inherited_from": one.inherited_from, "status": one.status}
        for path, one in files.items()
    ]
    yield "audit.json", json_bytes(_audit(audit) | {"since_sign_off": _since(report["since"]), "files": described})
    yield "assessment.json", json_bytes(json.loads(audit.assessment_json))
    yield "boundary.json", json_bytes(json.loads(revision.boundary_json))
    own, shared = [_record(row) for row in report["evidence"]], [asdict(row) for row in report["shared"]]
    yield "evidence.json", json_bytes({"own": own, "shared": shared})
    for path, file in files.items():
        yield path, file.text.encode()
    for path, attachment in attachments.items():
        # Not through the attachment, which would keep every file's bytes in memory.
        yield path, bytes(AttachmentContent.objects.get(attachment_id=attachment.pk).data)


def _audit(audit: Audit) -> dict[str, Any]:
    said = ("id", "taken_at", "trigger", "detail", "tier", "lifecycle", "verdict", "catalog_version", "changes")
    return {
        "team": audit.deployment.team.slug,
        "deployment": audit.deployment.slug,
        **{name: getattr(audit, name) for name in said},
        "baseline_version": audit.baseline_version,
        "seal": digest_of(audit.sealed_content()),
        "revision": audit.revision.number,
        "digests": audit.revision.digests,
        "sign_offs": [
            {
                "confirmed_by": str(one.confirmed_by),
                "confirmed_at": one.confirmed_at,
                "signed_by": str(one.signed_by),
                "signed_at": one.signed_at,
                "note": one.note,
            }
            for one in audit.sign_offs.all()
        ],
    }


def _since(since: Comparison | None) -> dict[str, Any] | None:
    if not since:
        return None
    earlier, review = since.earlier, since.sign_off
    return {
        "audit": earlier.pk,
        "signed_by": review and str(review.signed_by),
        "signed_at": review and review.signed_at,
        "revision": earlier.revision.number,
        "tier": earlier.tier,
        "lifecycle": earlier.lifecycle,
        "boundary": [
            {name: getattr(one, name) for name in ("fact", "title", "before", "after")} for one in since.boundary
        ],
        "changes": [one.model_dump() for one in since.results],
    }


def _record(row: OwnRecord) -> dict[str, Any]:
    evidence = row.evidence
    said = ("id", "subject_type", "subject", "result", "method", "basis", "summary", "digests", "gathered_by")
    return {
        **{name: getattr(evidence, name) for name in (*said, "gathered_at", "expires_at", "recorded_at")},
        "recorded_by": evidence.recorded_by.username,
        "revision": evidence.revision.number,
        "changed_since": row.changed,
        "review": asdict(row.review),
        "attachments": [
            {"path": _attachment_path(one), "name": one.name, "size": one.size, "sha256": one.sha256}
            for one in evidence.attachments.all()
        ],
    }


def _with_manifest(members: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    lines = []
    for path, data in members:
        lines.append(f"{hashlib.sha256(data).hexdigest()}  {path}\n")
        yield path, data
    yield "SHA256SUMS", "".join(lines).encode()


def _zipped(members: Iterable[tuple[str, bytes]], moment: datetime) -> Iterator[bytes]:
    """The zip is built on disk, since its attachments can be large."""
    with TemporaryFile() as file:
        with ZipFile(file, "w") as archive:
            for path, data in members:
                archive.writestr(zip_entry(path, moment), data)
        file.seek(0)
        yield from FileWrapper(file)
