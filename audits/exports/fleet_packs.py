"""The evidence pack of every deployment as of one day: a zip of their own packs, sent as it is made."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from io import BytesIO
from itertools import chain
from zipfile import ZipFile

from django.core.exceptions import ValidationError
from django.db.models import Prefetch
from django.http import StreamingHttpResponse
from django.utils import timezone

from audits.core.assessment.expiry import as_of
from audits.exports.downloads import as_download
from audits.exports.packs import json_bytes, pack_chunks, zip_entry
from audits.models import Audit, Deployment, Event, Review
from audits.models.deployments import shown_verdict
from audits.queries.deployments import Selection
from audits.queries.exports import SMALL_BATCH, batches
from audits.queries.log import Head
from audits.queries.past_audits import deployments_at
from audits.spreadsheets import csv_chunks
from governance.accounts.models import User

INDEX_COLUMNS = (
    *("team", "slug", "name", "retired_since"),
    *("lifecycle", "tier", "verdict", "baseline", "baseline_version", "failed_tests", "audit", "audited_at", "pack"),
)
_Member = tuple[str, Iterable[bytes]]


def check_day(day: date) -> None:
    if day > timezone.now().date():
        raise ValidationError("That day is in the future. Choose today or an earlier one.")


def end_of(day: date | None) -> datetime:
    """Now, for today and for no day."""
    return min(datetime.combine(day or date.max, time.max, UTC), timezone.now())


def fleet_pack(user: User, selection: Selection, day: date | None) -> StreamingHttpResponse:
    moment = end_of(day)
    return as_download(_streamed(_members(user, selection, moment)), f"execmap-evidence-{moment:%Y-%m-%d}", "zip")


def _members(user: User, selection: Selection, moment: datetime) -> Iterator[_Member]:
    signed = Review.objects.filter(signed_at__lte=moment).select_related("signed_by", "confirmed_by")
    audits = Audit.objects.select_related("revision").prefetch_related(Prefetch("sign_offs", signed))
    is_today, index = moment.date() == timezone.now().date(), []
    for batch in batches(deployments_at(user, selection, moment).with_outdated().select_related("team"), SMALL_BATCH):
        found = {one.deployment_id: one for one in audits.filter(pk__in=[vars(one)["audit_then"] for one in batch])}
        for deployment in batch:
            row = [deployment.team.slug, deployment.slug, deployment.name, deployment.lifecycle == "retired"]
            if audit := found.get(deployment.pk):
                audit.deployment, path = deployment, _path(deployment, audit)
                row += [*_standing(audit, moment, outdated=is_today and deployment.is_outdated), path]
                yield path, pack_chunks(audit, moment)
            index.append(row)
    yield "index.csv", csv_chunks(INDEX_COLUMNS, index)
    head = Event.objects.filter(at__lte=moment).values_list("number", "hash").first()
    about = {
        "as_of": moment,
        "made_at": timezone.now(),
        "made_by": user.username,
        "teams": "all" if user.reads_everything else sorted(user.teams.values_list("slug", flat=True)),
        "filters": selection.given(),
        "deployments": len(index),
        # Its number counts every team's events.
        "log_head": str(Head(*head)) if head and user.reads_everything else None,
    }
    yield "pack.json", [json_bytes(about)]


def _path(deployment: Deployment, audit: Audit) -> str:
    return f"deployments/{deployment.team.slug}/{deployment.slug}-audit-{audit.pk}.zip"


def _standing(audit: Audit, moment: datetime, *, outdated: bool) -> list[object]:
    assessment = as_of(audit.assessment, moment)
    judgement = assessment.judgement
    assert judgement
    verdict = [shown_verdict(judgement.verdict, outdated), judgement.baseline, judgement.baseline_version]
    return [audit.lifecycle, audit.tier, *verdict, assessment.failed_tests, audit.pk, audit.taken_at]


class _Pipe(BytesIO):
    """A file that cannot seek, so that `ZipFile` never goes back to what has been sent."""

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def _streamed(members: Iterable[_Member]) -> Iterator[bytes]:
    """If a member fails, the zip's directory is never sent, so that a part cannot pass for the whole."""
    pipe, now = _Pipe(), timezone.now()
    sums: list[bytes] = []
    with ZipFile(pipe, "w") as archive:
        for path, chunks in chain(members, [("SHA256SUMS", sums)]):
            digest = hashlib.sha256()
            with archive.open(zip_entry(path, now), "w", force_zip64=True) as entry:
                for chunk in chunks:
                    entry.write(chunk)
                    digest.update(chunk)
                    if written := pipe.drain():
                        yield written
            sums.append(f"{digest.hexdigest()}  {path}\n".encode())
    yield pipe.drain()
