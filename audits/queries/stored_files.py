"""Composes a boundary from stored files. They cannot be refused as an upload can, so what is lost is a finding."""

import logging
from collections.abc import Callable, Sequence

from django.db import Error as DatabaseError

from audits.agents import policy
from audits.agents.registry import AGENTS
from audits.core.assessment.checks import fact_faults
from audits.core.assessment.wording import listing
from audits.core.boundary import AgentName, Boundary, Fault, ToolServer
from audits.core.catalog import Catalog
from audits.core.redaction import NOT_KEPT
from audits.models import Deployment
from audits.queries.effective_boundary import Composed, compose
from audits.reading import FileReport, InputError, SourceFile
from audits.reading.places import reasons_to_pass_over
from audits.reading.registry import format_by_path

logger = logging.getLogger(__name__)

_RULE = "files-not-read"


def compose_stored(
    *,
    agent: AgentName,
    files: Sequence[SourceFile],
    answers: Boundary,
    deployment: Deployment | None,
    catalog: Catalog,
    inherits: bool = True,
    last: Callable[[], tuple[Boundary, Sequence[Fault]]],
) -> tuple[Composed, list[Fault]]:
    """Also gives the policy's faults. `last` gives the boundary and those faults as they were. No file is left out."""
    try:
        for file in files:
            if file.text == NOT_KEPT:
                raise InputError("an upgrade could not parse it, and so kept none of its text", file=file.path)
        team = deployment.team if deployment else None
        composed = compose(
            agent=agent,
            files=files,
            answers=answers,
            team=team,
            deployment=deployment,
            catalog=catalog,
            inherits=inherits,
        )
        return _with_files_left_out(composed, files), policy.policy_faults(composed.boundary)
    except DatabaseError:
        raise
    except InputError as error:
        cause = f"{str(error).rstrip('.')}."
    except Exception:
        logger.exception("Stored files cannot be read again.")
        cause = "execmap failed on them. The server's log has the cause."
    reports = [FileReport(file, _format(file), "unreadable", notes=(f"Not read: {cause}",)) for file in files]
    return Composed(_unknown_boundary(*last(), cause), reports), []


def _format(file: SourceFile) -> str:
    return found.name if (found := format_by_path(file.path)) else ""


def _with_files_left_out(composed: Composed, files: Sequence[SourceFile]) -> Composed:
    """Release 0.1.0 took samples and other folders' files for a deployment's own."""
    counted = {report.source.path for report in composed.files if not report.source.inherited_from}
    if not (left_out := [file for file in files if file.path not in counted]):
        return composed
    never_loaded = reasons_to_pass_over([file.path for file in files])
    elsewhere = "This deployment's agent does not load it from this folder."
    reports = [
        FileReport(file, _format(file), "ignored-by-agent", notes=(never_loaded.get(file.path, elsewhere),))
        for file in left_out
    ]
    boundary = composed.boundary
    # A sample is no loss, unless nothing else is left.
    if lost := [f"`{file.path}`" for file in left_out if file.path not in never_loaded or not counted]:
        fault = Fault(
            rule=_RULE,
            cause="left out",
            severity="medium",
            message=f"These stored files are not this deployment's, so nothing assesses them: {listing(lost)}.",
            fix="Send the files again. `execmap push` makes a deployment of each folder that has an agent's files.",
        )
        boundary = boundary.model_copy(update={"faults": [*boundary.faults, fault]})
    return Composed(boundary, [*composed.files, *reports])


def _unknown_boundary(last: Boundary, policy_faults: Sequence[Fault], cause: str) -> Boundary:
    """Every protection is unknown. Known faults stay open, and servers stay in the inventory for advisories."""
    unread = Fault(
        rule=_RULE,
        severity="high",
        message=f"The stored files cannot be read, so nothing is known to be in force: {cause}",
        fix="Correct the files and send them again.",
    )
    known = [fault for fault in (*last.faults, *fact_faults(last, AGENTS), *policy_faults) if fault.rule != _RULE]
    first = {(fault.rule, fault.cause): fault for fault in reversed(known)}
    servers = [
        ToolServer(name=one.name, transport=one.transport, package=one.package, version=one.version)
        for one in last.tool_servers or []
    ]
    return Boundary(
        agent=last.agent,
        job=last.job,
        tool_servers=servers or None,
        blocked_tool_servers=last.blocked_tool_servers,
        faults=[unread, *(first[key] for key in sorted(first))],
    )
