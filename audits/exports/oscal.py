"""OSCAL assessment results: one result for each active deployment."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.utils import timezone

from audits.core.assessment import results
from audits.core.assessment.changes import finding_name
from audits.core.assessment.expiry import as_of
from audits.core.assessment.passes import basis_now
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog
from audits.models import Deployment
from audits.queries.advisories import advisory_feed
from audits.queries.catalog import current_catalog
from audits.queries.deployments import Selection, active_deployments
from audits.queries.exports import SMALL_BATCH, batches, dates_of_tests
from governance.accounts.models import User

Json = dict[str, Any]
_Cell = results.Coverage | results.CompositionResult | results.LeftOut

_NAMESPACE = "urn:execmap:oscal"
_MARKUP = r"[\\`*_~^\[\]<>{}&|]|^[#+-]"
_SATISFIED = ("verified", "passed")
_TESTED = (*_SATISFIED, "failed")
# OSCAL knows only satisfied and not satisfied, and these are neither.
_NOT_JUDGED = ("not_applicable", "missing")
_PLAN = (
    "execmap keeps no OSCAL assessment plan. Its objectives are the categories and compositions of its catalog. "
    "Only a verified category or a passed composition is satisfied."
)


def oscal_chunks(user: User, selection: Selection) -> Iterator[bytes]:
    catalog, now, plan = current_catalog(), timezone.now(), str(uuid4())
    head = {
        "uuid": str(uuid4()),
        "metadata": {
            "title": "Execution security of AI coding agents",
            "last-modified": now.isoformat(),
            "version": now.isoformat(timespec="seconds"),
            "oscal-version": "1.2.1",
            "props": _props(
                catalog_version=catalog.version,
                advisory_warning=advisory_feed().warning,
                **{f"filter_{k}": v for k, v in selection.given().items()},
            ),
        },
        "import-ap": {"href": f"#{plan}"},
        "back-matter": {"resources": [{"uuid": plan, "title": "The execmap catalog", "description": _PLAN}]},
    }
    # The document is left open, so that a large fleet's results can follow one at a time.
    yield f'{{"assessment-results": {json.dumps(head)[:-1]}, "results": [\n'.encode()
    separator = ""
    for batch in batches(
        active_deployments(user, selection).with_outdated().select_related("team", "posture"), SMALL_BATCH
    ):
        dates = dates_of_tests(batch)
        for deployment in batch:
            yield (separator + json.dumps(_result(deployment, dates, catalog, now))).encode()
            separator = ",\n"
            # A deployment and its posture refer to each other, so only a full collection would free this.
            del deployment.posture.assessment, deployment.posture.assessment_json
    if not separator:
        yield json.dumps(_no_result(catalog, now)).encode()
    yield b"\n]}}\n"


def _line(text: str) -> str:
    return " ".join(text.replace("\ufeff", " ").split())


def _text(text: str) -> str:
    """Escapes Markdown, in which OSCAL's prose is written."""
    return re.sub(_MARKUP, r"\\\g<0>", _line(text))


def _prose(text: str) -> str:
    """Escapes Markdown, but keeps code in backticks."""
    return re.sub(rf"(?<!`)(`[^`]+`)(?!`)|{_MARKUP}", lambda one: one[1] or f"\\{one[0]}", _line(text))


def _props(**values: object) -> list[Json]:
    lines = {name.replace("_", "-"): _line(str(value or "")) for name, value in values.items()}
    return [{"name": name, "ns": _NAMESPACE, "value": line} for name, line in lines.items() if line]


def _no_result(catalog: Catalog, now: datetime) -> Json:
    """A placeholder, since OSCAL requires at least one result."""
    nothing = {"include-all": {}, "exclude-controls": [{"control-id": f"category.{one}"} for one in catalog.categories]}
    return {
        "uuid": str(uuid4()),
        "title": "Nothing was assessed",
        "description": "No active deployment matches.",
        "start": now.isoformat(),
        "reviewed-controls": {"control-selections": [nothing]},
    }


def _tests_behind(cell: _Cell, assessment: results.Assessment) -> list[int | None]:
    """The ids of the evidence that makes the cell verified, passed or failed."""
    if isinstance(cell, results.LeftOut) or cell.state not in _TESTED:
        return []
    if isinstance(cell, results.CompositionResult):
        return [cell.evidence]
    primary = {one.kind for one in cell.controls if one.strength == "primary"}
    standings = [one.standing for one in assessment.controls if one.kind in primary]
    if cell.state == "failed":
        return [one.evidence for one in standings if one.state == "failed"]
    return [one.evidence for one in standings if one.lapses_at == cell.lapses_at]


def _result(deployment: Deployment, dates: dict[int | None, datetime], catalog: Catalog, now: datetime) -> Json:
    posture = deployment.posture
    assessment = as_of(posture.assessment, now)
    cells: dict[str, _Cell] = {
        **{f"category.{name}": one for name, one in assessment.coverage.items()},
        **{f"composition.{name}": one for name, one in assessment.compositions.items()},
        **{f"composition.{name}": one for name, one in assessment.compositions_left_out.items()},
    }
    observations, findings = [], []
    for name, cell in cells.items():
        tested_at = [dates[record] for record in _tests_behind(cell, assessment)]
        observation = {
            "uuid": str(uuid4()),
            "title": _text(subject_name(catalog, name.partition(".")[2])),
            "description": _prose(cell.reason),
            "props": _props(objective=name, state=cell.state, basis=basis_now(cell), required=cell.required),
            "methods": ["TEST" if cell.state in _TESTED else "EXAMINE"],
            "collected": max(tested_at, default=posture.assessed_at).isoformat(),
        }
        if not isinstance(cell, results.LeftOut) and cell.lapses_at:
            observation["expires"] = cell.lapses_at.isoformat()
        observations.append(observation)
        if cell.state not in _NOT_JUDGED:
            findings.append(_finding(name, cell, observation, outdated=deployment.is_outdated))
    result = {
        "uuid": str(uuid4()),
        "title": _text(deployment.name) or _text(deployment.slug),
        "description": _text(f"{deployment.get_agent_display()}, run by {deployment.team.name}."),
        "start": posture.assessed_at.isoformat(),
        "props": _props(
            team=deployment.team.slug,
            deployment=deployment.slug,
            revision=deployment.revision_number,
            tier=deployment.tier,
            agent=deployment.agent,
            environment=deployment.environment,
            place=deployment.place,
            job=deployment.job or None,
            verdict=deployment.current_verdict,
            baseline_version=deployment.baseline_version,
            outdated=deployment.is_outdated,
            verdict_reasons=assessment.judgement and " ".join(assessment.judgement.reasons),
            failed_tests=assessment.failed_tests,
            catalog_version=assessment.catalog_version,
        ),
        "reviewed-controls": {"control-selections": [{"include-controls": [{"control-id": _token(n)} for n in cells]}]},
        "observations": observations,
        "risks": [_risk(one, catalog) for one in assessment.findings],
        "findings": findings,
    }
    return {name: value for name, value in result.items() if value}


def _token(objective: str) -> str:
    return objective.replace("+", ".")


def _finding(objective: str, cell: _Cell, observation: Json, *, outdated: bool) -> Json:
    if (state := cell.state) in _SATISFIED and not outdated:
        status = {"state": "satisfied", "reason": "pass"}
    else:
        status = {"state": "not-satisfied", "reason": "fail" if state in ("failed", "uncovered") else "other"}
    return {
        "uuid": str(uuid4()),
        "title": observation["title"],
        "description": observation["description"],
        "props": _props(state=state, basis=basis_now(cell)),
        "target": {"type": "objective-id", "target-id": _token(objective), "status": status},
        "related-observations": [{"observation-uuid": observation["uuid"]}],
    }


def _risk(finding: results.Finding, catalog: Catalog) -> Json:
    until = finding.accepted_until
    return {
        "uuid": str(uuid4()),
        "title": _text(finding_name(catalog, finding.title, finding.subject)),
        "description": _prose(finding.message),
        "statement": _prose(finding.message),
        "props": _props(
            key=finding.key,
            rule=finding.rule,
            severity=finding.severity,
            file=finding.file,
            line=finding.line,
            accepted_until=until and until.isoformat(),
        ),
        "status": "deviation-approved" if until else "open",
        "remediations": [
            {"uuid": str(uuid4()), "lifecycle": "recommendation", "title": "Fix", "description": _prose(finding.fix)}
        ],
    }
