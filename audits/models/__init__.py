"""Rows and constraints. Writes go through audits.actions, and reads through audits.queries."""

from audits.models.advisories import AdvisoryPackage, AdvisoryRecord, Software
from audits.models.audits import Audit, AuditRequest, Heartbeat, Review, Trigger
from audits.models.campaigns import Campaign, CampaignItem, CampaignTicket
from audits.models.cleanup import Cleanup
from audits.models.deployments import Deployment, Lifecycle, Place, Revision, RevisionFile, Tier
from audits.models.events import Event
from audits.models.evidence import Attachment, AttachmentContent, ClosedFailure, Evidence, EvidenceBorrower, Ruling
from audits.models.findings import Acceptance, Comment, Finding
from audits.models.imports import Import
from audits.models.machines import Machine, ManagedFile
from audits.models.organization import CrosswalkOverride, LayerFile, Organization, OwnKind, SharedAnswers, SharedControl
from audits.models.outbox import DeliveryAttempt, Message, Reader, Target
from audits.models.posture import Posture, PostureCell
from audits.models.probe_runs import ProbeRun, RunnerRelease
from audits.models.procurement import BaselineVersion, Evaluation, Product
from audits.models.rollouts import PlannedFile, PreviewRow
from audits.models.seals import Seal
from audits.models.sources import Discovery, Repository, Source
from audits.models.totals import CauseTotal, Contribution, DayTotal, Total

__all__ = [
    "Acceptance",
    "AdvisoryPackage",
    "AdvisoryRecord",
    "Attachment",
    "AttachmentContent",
    "Audit",
    "AuditRequest",
    "BaselineVersion",
    "Campaign",
    "CampaignItem",
    "CampaignTicket",
    "CauseTotal",
    "Cleanup",
    "ClosedFailure",
    "Comment",
    "Contribution",
    "CrosswalkOverride",
    "DayTotal",
    "DeliveryAttempt",
    "Deployment",
    "Discovery",
    "Evaluation",
    "Event",
    "Evidence",
    "EvidenceBorrower",
    "Finding",
    "Heartbeat",
    "Import",
    "LayerFile",
    "Lifecycle",
    "Machine",
    "ManagedFile",
    "Message",
    "Organization",
    "OwnKind",
    "Place",
    "PlannedFile",
    "Posture",
    "PostureCell",
    "PreviewRow",
    "ProbeRun",
    "Product",
    "Reader",
    "Repository",
    "Review",
    "Revision",
    "RevisionFile",
    "Ruling",
    "RunnerRelease",
    "Seal",
    "SharedAnswers",
    "SharedControl",
    "Software",
    "Source",
    "Target",
    "Tier",
    "Total",
    "Trigger",
]
