"""Records a probe's report as evidence. The server runs nothing: it checks that the report is of this deployment."""

from dataclasses import dataclass

from django.db import transaction

from audits.actions.evidence import add_evidence, checked_dates, lock_for_evidence, set_first_review
from audits.actions.inputs import conflict
from audits.agents.registry import AGENT_LABELS, AGENTS
from audits.core.advisories import components
from audits.core.assessment.subjects import subjects_of
from audits.core.assessment.versions import SYSTEMS
from audits.core.boundary import Boundary
from audits.core.boundary.digests import digests
from audits.models import Deployment, Evidence, Revision, Trigger
from audits.pipeline.actors import require_writer
from audits.pipeline.auditing import Cause, take_audit
from audits.pipeline.revisions import OutdatedError, repeat_if_outdated
from audits.probes.matching import difference, file_digests, read_as_registered
from audits.probes.report import ProbeRecord, ProbeReport, Result
from audits.probes.scope import unverifiable
from audits.probes.setups import Release
from audits.probes.suites import suites
from audits.queries.catalog import current_catalog
from governance.accounts.models import Token, User


@dataclass(frozen=True)
class Pushed:
    deployment: Deployment
    recorded: list[Evidence]
    # The reason, by subject.
    not_recorded: dict[str, str]
    is_new: bool


@repeat_if_outdated
def record_probe(*, deployment: Deployment, report: ProbeReport, token: Token | None = None, by: User) -> Pushed:
    """Records all of a report's results or none, with one audit. A repeated report returns the earlier records."""
    require_writer(by, deployment.team)
    deployment.refresh_from_db()
    report, revision = report.redacted(), deployment.current_revision()
    return _store(deployment, revision, report, _mismatch(report, revision), token, by)


@transaction.atomic
def _store(
    deployment: Deployment, revision: Revision, report: ProbeReport, mismatch: str, token: Token | None, by: User
) -> Pushed:
    lock_for_evidence(deployment, [result.result for result in report.by_subject().values()])
    if earlier := list(deployment.evidence.filter(external_id__startswith=f"probe:{report.run}:").order_by("pk")):
        return Pushed(deployment, earlier, {}, is_new=False)
    if deployment.revision_number != revision.number:
        raise OutdatedError
    if mismatch:
        raise conflict(mismatch, "digests")
    # As Python's `platform` spells it, such as `macOS-15.1`.
    system = report.platform.partition("-")[0].lower()
    release = Release((report.agent_version or "")[:60], system if system in SYSTEMS else "")
    return store_results(deployment, revision, report, release, token=token, by=by)


def store_results(
    deployment: Deployment,
    revision: Revision,
    report: ProbeReport,
    release: Release,
    *,
    setup: str = "",
    token: Token | None,
    by: User,
) -> Pushed:
    """Records the results and audits the deployment. The caller holds the locks."""
    catalog = current_catalog()
    gathered_at, expires_at = checked_dates(report.gathered_at, None)
    tested, applicable = _as_tested(revision.boundary, report), subjects_of(revision.boundary, catalog)
    recorded, events, not_recorded = [], [], {}
    # Other deployments rely on a set-up's result, and they have tool servers of their own.
    software = [one for one in components(tested, AGENTS) if not (setup and one.role == "tool-server")]
    for (subject_type, subject), result in report.by_subject().items():
        if reason := _why_not(subject, is_present=(subject_type, subject) in applicable, report=report):
            not_recorded[subject] = reason
            continue
        if result.result == "passed" and (reason := unverifiable(revision.boundary, subject)):
            result = result.model_copy(update={"result": "inconclusive", "reason": reason})
        # A set-up is leased only to a runner with the deployment's version.
        doubts = (
            _doubts(report, result, revision, revision.boundary if setup else tested)
            if result.result == "passed"
            else []
        )
        evidence = Evidence(
            deployment=deployment,
            revision=revision,
            subject_type=subject_type,
            subject=subject,
            result=result.result,
            method=Evidence.Method.PROBE,
            summary=_with_doubts(report, result) if setup else result.reason,
            software=[one.model_dump() for one in software],
            agent_version=release.version,
            system=release.system,
            setup=setup,
            gathered_at=gathered_at,
            gathered_by=by.username,
            expires_at=expires_at,
            external_id=f"probe:{report.run}:{subject}",
            recorded_by=by,
        )
        set_first_review(evidence, accepted=not doubts and (by.is_reviewer or bool(token and token.trusted_for_probes)))
        if token and evidence.review == Evidence.Review.ACCEPTED and not by.is_reviewer:
            evidence.review_note = f"Sent with the token {token.name}, which is trusted for probes."
        record = report.record_of(result, doubts).model_dump_json(indent=1).encode()
        events.append(add_evidence(evidence, [(ProbeRecord.FILE_NAME, record)], catalog, token))
        recorded.append(evidence)
    if events:
        cause = Cause.of(Trigger.EVIDENCE, events[-1], "A probe's results were recorded")
        take_audit(deployment, cause, by=by, catalog=catalog)
    return Pushed(deployment, recorded, not_recorded, is_new=bool(recorded))


def _with_doubts(report: ProbeReport, result: Result) -> str:
    """Other teams read it, so it gives only the doubts that come from the set-up, and names no file."""
    altered = [change.why for change in report.changes if change.doubts_every_pass]
    doubts = dict.fromkeys([*altered, *result.doubts] if result.result == "passed" else ())
    return " ".join([result.reason, *doubts])[:10_000]


def _mismatch(report: ProbeReport, revision: Revision) -> str:
    """Says how the probed files differ from the registered ones. Empty if they are the same."""
    agent = revision.boundary.agent.name
    if report.agent != agent:
        return f"The probe was of {AGENT_LABELS[report.agent]}, and this is a deployment of {AGENT_LABELS[agent]}."
    registered = read_as_registered(revision.all_files(), agent, revision.answers)
    return difference(report.digests, file_digests(registered))


def _as_tested(boundary: Boundary, report: ProbeReport) -> Boundary:
    """The boundary with the agent version that ran, so that an advisory about that version makes the evidence stale."""
    agent = boundary.agent.model_copy(update={"version": report.agent_version or boundary.agent.version})
    return boundary.model_copy(update={"agent": agent})


def _why_not(subject: str, *, is_present: bool, report: ProbeReport) -> str:
    by_kind = {kind: suite for suite in suites().controls.values() for kind in suite.kinds}
    suite = (suites().compositions | by_kind).get(subject)
    if not suite or (suite.needs_agent and report.driver == "via"):
        return "No probe of this kind tests it."
    return "" if is_present else "The deployment is not known to have what this needs."


def _doubts(report: ProbeReport, result: Result, revision: Revision, tested: Boundary) -> list[str]:
    """Why a pass waits for a reviewer, whoever sends it."""
    boundary, doubts = revision.boundary, list(result.doubts)
    if report.driver == "via":
        doubts.append("No agent ran, and nothing shows that the wrapper is this deployment's sandbox.")
    doubts += [f"A setting was altered: `{change.setting}`." for change in report.changes if change.doubts_every_pass]
    if boundary.agent.version and digests(tested)["agent"] != revision.digests["agent"]:
        doubts.append(f"It ran version {report.agent_version}, and the deployment runs {boundary.agent.version}.")
    overruled = [one.fact for one in boundary.conflicts if one.counted == "person"]
    return doubts + [f"It ran on the files, and a person has said otherwise of `{fact}`." for fact in overruled]
