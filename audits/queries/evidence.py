"""Evidence, with what each record is worth now."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import F, QuerySet
from django.utils import timezone

from audits.assessment.subjects import subject_name
from audits.catalog import Catalog
from audits.frozen import ValidationError
from audits.models import AttachmentContent, Deployment, Evidence, Revision
from audits.probes.report import ProbeRecord
from governance.accounts.models import User


def visible_evidence(user: User) -> QuerySet[Evidence]:
    return Evidence.objects.visible_to(user).select_related("deployment__team", "recorded_by", "reviewed_by")


@dataclass(frozen=True)
class Listed:
    evidence: Evidence
    name: str
    # The facets on which it depends that have changed since it was gathered.
    changed: list[str]

    @property
    def worth(self) -> str:
        evidence = self.evidence
        if evidence.review in (Evidence.Review.PENDING, Evidence.Review.REJECTED):
            return "Awaiting review" if evidence.review == Evidence.Review.PENDING else "Rejected"
        if not evidence.counts:
            return "Changes no state"
        if self.changed:
            return "Changed since"
        if evidence.result == Evidence.Result.FAILED:
            return "Stands until a later pass"
        return "Expired" if evidence.expires_at <= timezone.now() else "Accepted"


def listed(rows: Iterable[Evidence], catalog: Catalog, held_against: Deployment | None = None) -> list[Listed]:
    """Each is held against its own deployment's current digests, unless another deployment is given."""
    pairs = [(row, held_against.pk if held_against else row.deployment_id) for row in rows]
    current = Revision.objects.filter(deployment__in={pk for _, pk in pairs}, number=F("deployment__revision_number"))
    digests = dict(current.values_list("deployment", "digests"))
    return [
        Listed(
            row,
            subject_name(catalog, row.subject),
            [name for name, was in row.digests.items() if digests[pk].get(name) != was],
        )
        for row, pk in pairs
    ]


def probe_record(evidence: Evidence) -> ProbeRecord | None:
    """Anybody can attach a file of that name, so one that does not fit its record is only an attachment."""
    content = AttachmentContent.objects.filter(attachment__evidence=evidence, attachment__name=ProbeRecord.FILE_NAME)
    for data in content.values_list("data", flat=True)[:1]:
        with suppress(ValidationError):
            record = ProbeRecord.model_validate_json(bytes(data))
            return record if record.test.result == evidence.result else None
    return None
