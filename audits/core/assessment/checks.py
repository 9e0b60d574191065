"""Faults that the facts themselves show, whether a file or a person gave them."""

from collections.abc import Iterable, Iterator

from audits.core.agent_spec import Agents, AgentSpec
from audits.core.assessment.presence import refutation
from audits.core.assessment.wording import code_list
from audits.core.boundary import Boundary, Fault, Severity
from audits.core.boundary.answers import is_answer
from audits.core.boundary.base import Item
from audits.core.boundary.facts import conflict_in_words, describe, fact_specs, known_facts
from audits.core.boundary.model import entry_path
from audits.core.boundary.reach import WRITABLE_MOUNT, admits_any_host
from audits.core.parsing.launchers import identify, split_command
from audits.core.policy.containment import Containment, is_stated
from audits.core.redaction import has_marker

_SETTLE = "Correct the answer, or upload the file that bears it out."
# By cause, for an agent that has no wording of its own.
_FIXES = {
    "unsandboxed-retry": "Switch off retries outside the sandbox.",
    "excluded-commands": "Run these commands in the sandbox, and allow the paths and hosts that they need.",
    "fails-open": "Make the agent refuse to run when its sandbox cannot start.",
    "unlisted-hosts": "Refuse hosts that are not on the list, instead of asking.",
    "log-detail": "Export each tool call's arguments.",
    "approvals-off": "Ask a person before a command that no rule names, or refuse it.",
}


def fact_faults(boundary: Boundary, agents: Agents) -> Iterator[Fault]:
    agent = agents[boundary.agent.name]
    fixes = {**_FIXES, **agent.fixes}
    for fault in _faults(boundary, agent):
        yield fault if fault.fix else fault.model_copy(update={"fix": fixes[fault.cause], "edit": fault.cause})


def _faults(boundary: Boundary, agent: AgentSpec) -> Iterator[Fault]:
    containment = Containment(boundary, agent.sandbox)
    yield from _exits(boundary, containment)
    yield from _network(boundary, agent)
    yield from _approvals(boundary, containment)
    yield from _tool_servers(boundary)
    yield from _records(boundary)
    yield from _conflicts(boundary)
    yield from _secrets_in_answers(boundary)
    yield from _stated_literals(boundary)


def _fault(
    boundary: Boundary,
    rule: str,
    cause: str,
    severity: Severity,
    *,
    at: str,
    entry: Item | str | None = None,
    message: str,
    fix: str = "",
    about: Iterable[str] = (),
) -> Fault:
    origin = boundary.origin(at, entry)
    if origin and origin.kind == "default":
        message += f" That is the default of {origin.detail}."
    if not (origin and origin.file):
        # A default has no line, so point at where the sandbox or the facet is configured.
        prefixes = ("sandbox.enabled",) if rule.startswith(("sandbox", "egress")) else at.partition(".")[0]
        nearby = (found for path, found in sorted(boundary.origins.items()) if found.file and path.startswith(prefixes))
        origin = next(nearby, None) if origin and origin.kind == "default" else None
    return Fault(
        rule=rule,
        cause=cause,
        severity=severity,
        message=message,
        fix=fix,
        file=origin.file if origin else None,
        line=origin.line if origin else None,
        about=tuple(about),
    )


def _exits(boundary: Boundary, containment: Containment) -> Iterator[Fault]:
    for one in (*containment.sandbox_exits, *containment.container_exits):
        fault = _fault(
            boundary,
            one.rule,
            one.cause,
            one.severity,
            at=one.fact,
            entry=one.entry,
            message=one.message,
            fix=one.fix,
            about=one.about,
        )
        is_mount = one.rule == "container-reaches-host" and one.cause.startswith(WRITABLE_MOUNT)
        yield fault.model_copy(update={"edit": f"mounts of {fault.file}"}) if is_mount else fault


def _network(boundary: Boundary, agent: AgentSpec) -> Iterator[Fault]:
    sandboxed, network = boundary.value("sandbox.enabled"), boundary.value(at := "egress.sandbox_network")
    # A CI job refuses what would ask, unless a model answers in a person's place.
    is_refused = boundary.job and boundary.value("approval_gates.commands") in ("refuse", "sandbox-only")
    if sandboxed and network == "ask" and not is_refused:
        message = "A host that is not on the list goes to approval, and is not refused."
        yield _fault(boundary, "egress-not-enforced", "unlisted-hosts", "low", at=at, message=message)
    hosts = {
        *(boundary.value(at := "egress.allowed_domains") or []),
        *(agent.sandbox.stated_hosts(boundary) if sandboxed else ()),
    }
    broad = sorted(filter(admits_any_host, hosts))
    # The list counts for nothing only where the sandbox is known not to use it and no proxy does.
    is_idle = network in ("open", "none") and boundary.value("egress.perimeter") != "filtered"
    if broad and not is_idle:
        message = f"{code_list(broad)} lets almost any host through."
        fix = f"Replace {code_list(broad)} with the name of each host that the work needs."
        yield _fault(
            boundary, "egress-allows-any", "", "high", at=at, entry=broad[0], message=message, fix=fix, about=broad
        )


def _approvals(boundary: Boundary, containment: Containment) -> Iterator[Fault]:
    if boundary.value(at := "approval_gates.commands") != "none":
        return
    holding = containment.of_any_code(leaves_sandbox=False)
    message = "A command that no rule names runs with nobody asked"
    if holding.held:
        message += ", so only isolation stands in its way."
    else:
        message += ", and no isolation is known to hold it." if holding.exits else ", and no isolation is on record."
    message = " ".join([message, *holding.exits])
    yield _fault(
        boundary, "approvals-off", "approvals-off", "medium" if holding.held else "high", at=at, message=message
    )


def _tool_servers(boundary: Boundary) -> Iterator[Fault]:
    servers = sorted(boundary.tool_servers or [], key=lambda server: server.name)
    for server in servers:
        # A file's command line was read by its importer. A typed one is read here, and outweighs a claim to a pin.
        is_typed = server.transport != "remote" and is_stated(boundary.origin("tool_servers", server))
        launch = identify(split_command(server.address or "") if is_typed else [])
        if False in (server.pinned, launch.pinned):
            package = (server.package or launch.package or "").partition(":")[2]
            message = f"Tool server `{server.name}` has no fixed version, so any start may run new code."
            fix = f"Name an exact version or hash of {f'`{package}`' if package else 'the program'}"
            fix += f" in the command that starts `{server.name}`."
            # npx prefers the project's own copy, but fetches the newest wherever that is not installed.
            if split_command(server.address or "")[:2] == ["npx", package]:
                fix += " If the project's lock file pins it, put `--no-install` after `npx` instead."
            fault = _fault(
                boundary,
                "tool-server-unpinned",
                server.name,
                "medium",
                at="tool_servers",
                entry=server,
                about=[package or server.name],
                message=message,
                fix=fix,
            )
            yield fault.model_copy(update={"edit": f"versions in {fault.file}"}) if fault.file else fault
    outside = [server for server in servers if server.transport == "local" and not server.confined]
    if outside and boundary.value("sandbox.enabled") and boundary.value("sandbox.covers") == "commands":
        names = code_list([server.name for server in outside])
        yield _fault(
            boundary,
            "tool-server-outside-sandbox",
            "",
            "medium",
            at="tool_servers",
            entry=outside[0],
            about=[server.name for server in outside],
            message=f"The sandbox holds only commands. These tool servers run outside it: {names}.",
            fix=f"Make `srt` the `command` of {names}, with the old one as its first argument. Or use a container.",
        )


def _records(boundary: Boundary) -> Iterator[Fault]:
    if boundary.value("runtime_logs.exported") and boundary.value(at := "runtime_logs.tool_details") is False:
        message = "The exported logs name each tool, but not the command or path that it was given."
        yield _fault(boundary, "logs-lack-detail", "log-detail", "low", at=at, message=message)
    if boundary.value(at := "assurances.threat_model") and not boundary.value("assurances.threat_model_owner"):
        message, fix = "No owner of the threat model is on record.", "Say who keeps it up to date."
        yield _fault(boundary, "threat-model-unowned", "", "low", at=at, message=message, fix=fix)


def _conflicts(boundary: Boundary) -> Iterator[Fault]:
    for control in boundary.declared_controls or []:
        if line := refutation(boundary, control):
            message = f"“{control.name}” is declared as `{control.kind}`, but {line} shows none. The files count."
            yield Fault(
                rule="answer-conflict",
                cause=control.key,
                severity="low",
                message=message,
                fix=_SETTLE,
                file=line.file,
                line=line.line,
            )
    for conflict in boundary.conflicts:
        yield Fault(
            rule="answer-conflict",
            cause=conflict.fact,
            severity="low",
            message=conflict_in_words(conflict),
            fix=_SETTLE,
            file=conflict.files_origin.file,
            line=conflict.files_origin.line,
        )


def _stated_literals(boundary: Boundary) -> Iterator[Fault]:
    """A literal that a file shows is reported as the file is read."""
    for one in boundary.value(at := "credentials.available") or []:
        said = boundary.origins.get(f"{entry_path(at, one)}.delivery") or boundary.origin(at, one)
        if one.delivery == "literal" and is_stated(said):
            message = f"The credential `{one.name}` is said to be written out in the agent's configuration."
            fix = "Rotate the credential, and have the deployment read it from a variable or a secret store."
            yield _fault(
                boundary, "secret-literal", entry_path(at, one), "high", at=at, entry=one, message=message, fix=fix
            )


def _secrets_in_answers(boundary: Boundary) -> Iterator[Fault]:
    """A secret in a file is found as the file is read. This finds one that a person copied from elsewhere."""
    for path, value in known_facts(boundary).items():
        spec = fact_specs()[path]
        for place, said in [(entry_path(path, one), one) for one in value] if spec.is_list else [(path, value)]:
            if is_answer(boundary.origins.get(place)) and has_marker(describe(spec, said)):
                yield _secret_in_answer(place, spec.title, in_denylist=place.startswith("policy.rules[deny "))
    for words in boundary.unconfirmed:
        if not words.origin.file and has_marker(words.words):
            yield _secret_in_answer(words.fact, fact_specs()[words.fact].title)


def _secret_in_answer(place: str, title: str, *, in_denylist: bool = False) -> Fault:
    return Fault(
        rule="secret-literal",
        cause=place,
        severity="high",
        message=f"An answer under “{title}” held a secret, which was removed before it was stored.",
        fix="Rotate the secret, and have the deployment read it from a variable or a secret store.",
        in_denylist=in_denylist,
    )
