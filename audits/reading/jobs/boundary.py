"""Lays a job's inputs and flags over the project's settings, and says whether outsiders can use the result."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from audits.agents import policy
from audits.core.assessment.wording import listing
from audits.core.boundary import AgentName, Boundary, BoundaryBuilder, Fault, Origin, Severity
from audits.core.boundary.facts import fact_specs, job_specs
from audits.core.boundary.job import Job
from audits.core.boundary.model import entry_path
from audits.core.ci import Given, JobSettings
from audits.core.formats.manifest import MANIFEST
from audits.core.formats.unread import forget_protections
from audits.core.parsing.common_faults import report_secrets
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.launchers import identify
from audits.core.parsing.syntax import parse
from audits.core.parsing.types import SourceFile
from audits.core.redaction import is_hidden
from audits.reading.jobs import FoundJob
from audits.reading.jobs.expressions import UNKNOWN, all_of
from audits.reading.jobs.runs import AgentRun
from audits.reading.loading import load_file

# Nobody is there to answer.
_UNATTENDED = {"human": "refuse", "outside-sandbox": "sandbox-only"}
_MOST_RUNS = 20

# Runs the importers on some files, for a version of the agent.
Build = Callable[[list[ConfigFile], str | None], Boundary]


def job_boundary(job: FoundJob, agent: AgentName, project: list[ConfigFile], build: Build) -> Boundary:
    """Where a job starts the agent several times, or has several callers, the start that allows most counts."""
    runs = sorted((run for run in job.runs if run.agent == agent), key=lambda run: run.outsiders is False)
    if len(runs) > _MOST_RUNS:
        for run in runs[:_MOST_RUNS]:
            run.add_fact("job.unresolved", f"its starts of the agent after the first {_MOST_RUNS}")
    boundaries = sorted((_of_run(run, project, build) for run in runs[:_MOST_RUNS]), key=_openness, reverse=True)
    builder = BoundaryBuilder.starting_from(boundaries[0])
    if len(runs) > 1:
        builder.assumptions.append(
            f"Of the job's {len(runs)} ways to start the agent, the one that allows most counts."
        )
    faults = [fault for boundary in boundaries for fault in boundary.faults]
    for path, file in job.kept.files.items():
        own = ConfigFile(file.source)
        parse(own, "yaml")
        report_secrets(own)
        faults += own.faults_at(path)
        builder.usual_paths.pop(path, None)
    builder.faults = list({(fault.rule, fault.cause): fault for fault in reversed(faults)}.values())[::-1]
    return builder.build()


def _of_run(run: AgentRun, project: list[ConfigFile], build: Build) -> Boundary:
    start = run.start
    # A manifest's answers are about the deployment outside CI.
    files = [
        file for file in project if file.source.inherited_from or (run.loads(file) and file.format != MANIFEST.name)
    ]
    pin = start.version if start.version and identify(["npx", f"agent@{start.version.text}"]).pinned else None
    version = pin.text.removeprefix("v") if pin else None
    builder = BoundaryBuilder.starting_from(
        build([*(_settings_file(*one) for one in reversed(run.settings)), *files], version)
    )
    for fact in ("sandbox.runs_in", "egress.perimeter"):
        builder.forget(fact)
    if pin:
        builder.set("agent.version", version, pin.node.origin)
    # It is known to float only where the job is seen to install it.
    is_seen = start.version is not None and not is_hidden(start.version.text)
    builder.set(
        "state_validation.agent_version_range", (version or "") if is_seen else None, (pin or start).node.origin
    )
    for fact in ("approval_gates.commands", "approval_gates.edits"):
        if gate := _UNATTENDED.get(builder.get(fact)):
            builder.set(fact, gate, builder.origins[fact])
    doubts = [*start.doubts, *(one.given for one in run.unread if not one.format.shared)]
    _set_facts(builder, [*run.facts, *_of_outsiders(run), *_unresolved(run), *start.facts])
    if doubts:
        forget_protections(builder)
    if run.unread and not builder.get("tool_servers"):
        builder.forget("tool_servers")
    # The importers speak of workstations, whose flags are never known.
    builder.assumptions = [text.replace(" no flag", " no other flag") for text in builder.assumptions]
    builder.assumptions += _assumptions(run, builder.job or Job())
    builder.faults += _faults(builder.build(), run, has_doubts=bool(doubts))
    return builder.build()


def _settings_file(settings: JobSettings, text: str) -> ConfigFile:
    """Read under the format's usual path, and then placed where the workflow has it."""
    file = load_file(SourceFile(next(iter(settings.format.usual_paths)), text, layer=settings.layer))
    at = settings.given.node
    path = posixpath.normpath(settings.given.text.strip()) if settings.is_path else at.file.path
    file.source = replace(file.source, path=path)
    for node in () if settings.is_path else file.root.walk():
        node.line = at.line
    file.faults = {
        key: fault.model_copy(update={"file": path, "line": fault.line if settings.is_path else at.line})
        for key, fault in file.faults.items()
        # The workflow's own file reports these.
        if settings.is_path or fault.rule != "secret-literal"
    }
    return file


def _set_facts(builder: BoundaryBuilder, facts: list[tuple[str, Any, Node]]) -> None:
    job: dict[str, Any] = {}
    lists = {spec.path for spec in (*job_specs(), *fact_specs().values()) if spec.is_list}
    for fact, value, node in facts:
        section, _, name = fact.partition(".")
        entries = value if isinstance(value, list) else [value]
        if section != "job":
            if fact in lists and value is not None:
                builder.extend(fact, entries, node.origin)
            else:
                builder.set(fact, value, node.origin)
        elif fact in lists and value is not None:
            job[name] = list(dict.fromkeys([*(job.get(name) or ()), *entries]))
            for place in (fact, *(entry_path(fact, entry) for entry in entries)):
                builder.origins.setdefault(place, node.origin)
        else:
            job[name], builder.origins[fact] = value, node.origin
    builder.job = Job(**job)


def _of_outsiders(run: AgentRun) -> Iterator[tuple[str, Any, Node]]:
    start = run.start
    admits = UNKNOWN if start.admits_outsiders is None else start.admits_outsiders
    passes, gate, at = all_of([run.outsiders, admits]), run.gate, run.gate_at or start.node
    if passes is not run.outsiders:
        gate, at = "the check for write access", start.admitted_at or start.node
    yield "job.started_by", None if passes is UNKNOWN else "anyone" if passes else "insiders", at
    yield "job.gate", None if passes is UNKNOWN else "" if passes else gate[:1].upper() + gate[1:], at
    yield "job.unresolved", f"whether outsiders are stopped by {gate}" if passes is UNKNOWN else [], at


def _unresolved(run: AgentRun) -> Iterator[tuple[str, Any, Node]]:
    version = [run.start.version] if run.start.version and is_hidden(run.start.version.text) else []
    for given in (*run.start.doubts, *version, *(one.given for one in run.unread)):
        yield "job.unresolved", _name(given), given.node


def _name(given: Given) -> str:
    is_path = given.text.endswith(".json") and not is_hidden(given.text)
    names = list(given.unresolved) or ([given.text] if is_path else [])
    key = given.node.name.rpartition(".")[2]
    return f"{quoted(names)} in `{key}`" if names else f"what `{key}` does"


def _assumptions(run: AgentRun, job: Job) -> Iterator[str]:
    yield "The job's own inputs and flags count, and no earlier step changes the agent's settings."
    if job.started_by == "anyone":
        yield "The repository is public, or has readers who cannot write to it."
    if not run.has_project:
        yield "The job checks nothing out, so the project's settings do not count."
    if job.outside_code:
        yield "The pull request that is checked out leaves the agent's settings as they are."


def _runs_anything(boundary: Boundary) -> bool:
    is_open = boundary.value("approval_gates.commands") in ("none", "sandbox-only", "model")
    return is_open or any(fault.rule == "allow-runs-anything" for fault in policy.policy_faults(boundary))


def _count_allowed_commands(boundary: Boundary) -> int:
    """How many rules let it run a command."""
    model, rules = policy.model_for(boundary), boundary.value("policy.rules") or ()
    return sum(bool(model and model.shapes(rule)) for rule in rules if rule.decision == "allow")


def _openness(boundary: Boundary) -> tuple[int, bool, bool, bool, int]:
    gate = boundary.value("approval_gates.commands")
    who = ("insiders", None, "anyone").index(boundary.value("job.started_by"))
    return who, gate == "none", _runs_anything(boundary), gate is None, _count_allowed_commands(boundary)


def _faults(boundary: Boundary, run: AgentRun, *, has_doubts: bool) -> Iterator[Fault]:
    job = boundary.job or Job()
    # An unknown runner, version or tool server leaves its own facts unknown, and the baseline asks about those.
    if job.unresolved and (has_doubts or job.started_by is None):
        at = boundary.origin("job.unresolved", job.unresolved[0])
        message = f"These could not be resolved from the files: {'; '.join(job.unresolved)}."
        fix = f"Settle {'; '.join(job.unresolved)}. Write it out, or check on the forge and accept this finding."
        yield _fault("job-not-resolved", "medium", message, fix, at, job.unresolved)
    if job.started_by != "anyone":
        return
    has_shell = _runs_anything(boundary)
    writes = [one for one in job.permissions or () if "write" in one]
    credentials = boundary.value("credentials.available") or ()
    secrets = [one.name for one in credentials if one.delivery != "brokered" and not one.short_lived]
    powers = {
        "a shell": has_shell,
        "some shell commands": not has_shell and _count_allowed_commands(boundary),
        f"a token that writes ({', '.join(writes)})": writes,
        "a token with the repository's default permissions, which may write": job.permissions is None,
        "an OIDC token": job.oidc,
        f"the secret{'s' * (len(secrets) > 1)} {quoted(secrets)}": secrets,
    }
    if held := [power for power, is_held in powers.items() if is_held]:
        severity: Severity = (
            "critical" if has_shell and (writes or secrets) else "high" if has_shell or writes else "medium"
        )
        admitted = run.start.admitted_at
        through = f", since `{admitted.key}` lets them in" if admitted else ""
        message = f"Anyone can start this job through {run.gate}{through}. Its agent has {listing(held)}."
        fix = (
            f"Remove `{admitted.key}`, or name the users in it."
            if admitted
            else "Give the job an `if:` on the author's `author_association`, or an environment that needs approval."
            if (run.gate_at or run.start.node).file.path.startswith(".github/")
            else "Give the job an `if:` that lets only named users through, by `github.actor`."
        )
        fix += " If outsiders must start it, leave it no shell and a token that only reads."
        about = [*(["a shell"] if has_shell else []), *writes, *secrets]
        at = admitted.origin if admitted else boundary.origin("job.started_by")
        yield _fault("agent-open-to-outsiders", severity, message, fix, at, about)


def _fault(rule: str, severity: Severity, message: str, fix: str, at: Origin | None, about: list[str]) -> Fault:
    file, line = (at.file, at.line) if at else (None, None)
    return Fault(rule=rule, severity=severity, message=message, fix=fix, file=file, line=line, about=tuple(about))
