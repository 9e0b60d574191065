"""Proposals for what every agent's files can hold: secrets, tool servers, model addresses and dev containers."""

import re
from collections.abc import Callable, Iterator, Mapping

from audits.agents.registry import AGENTS
from audits.core.assessment.results import Finding
from audits.core.boundary import ToolServer
from audits.core.fixes.edits import Edit, Proposal, edit_at, without
from audits.core.fixes.fixer import Fixer
from audits.core.formats.devcontainer import COMPOSE, DEVCONTAINER
from audits.core.formats.mcp_json import MCP_JSON
from audits.core.formats.workflows import WORKFLOW
from audits.core.parsing.document import Node
from audits.core.policy.verdict import code
from audits.core.redaction import MARKER, NOT_KEPT, has_marker
from audits.reading.registry import formats

# From a package, as in `npm:name`, and the tag or range that is asked for, to an exact version.
Versions = Callable[[str, str], str | None]

_REFERENCES = {MCP_JSON.name: "${{{}}}", DEVCONTAINER.name: "${{localEnv:{}}}", COMPOSE.name: "${{{}}}"}
_VARIABLE_BLOCKS = ("env", "environment", "containerEnv", "remoteEnv")
_GENERAL_KEYS = ("mcpServers", "mcp_servers", "servers", "mcp", "headers", "http_headers", "options", "provider")
# Agents expand references in these, and a dev container does everywhere.
_EXPANDED = (*_VARIABLE_BLOCKS, "args", "command", "headers", "url", "httpUrl", "auth", "oauth", "options")


def shared_proposals(fixer: Fixer, findings: list[Finding], versions: Versions | None) -> Iterator[Proposal]:
    for file in fixer.files:
        if file.status == "ignored-by-agent" and file.trailing_commas:
            edit = Edit(file.path, (), "drop-trailing-commas")
            yield Proposal(f"Remove the trailing commas from {file.path}.", (edit,), "Its settings come into force.")
        if "key-duplicated" in fixer.open_rules and formats()[file.format].syntax == "json":
            yield from filter(None, (_merged(lost) for lost, _ in file.duplicates))
        if "secret-literal" in fixer.open_rules:
            yield from (_without_secret(fixer, node) for node in file.root.walk() if has_marker(node.as_text))
    for finding in findings:
        nodes = [node for node in fixer.nodes_on(finding.file, finding.line) if node.as_text]
        if finding.rule == "model-endpoint-redirected":
            effect = "The model's traffic goes to its vendor, unless a managed or user file names a gateway."
            yield from (Proposal(f"Remove {code(node.name)}.", without(node), effect) for node in nodes)
        # An agent must write to its own settings, so such a mount is left to a person.
        elif finding.rule == "container-reaches-host":
            yield from (_read_only(node) for node in nodes if _is_start_up_mount(node))
    for server in fixer.boundary.tool_servers or ():
        if versions and server.pinned is False:
            yield from _pinned(fixer, server, versions)


def _merged(lost: Node) -> Proposal | None:
    """The copy that is not in force gives its deny and ask rules to the other. Anything more needs a person."""
    lists = [node for node in lost.walk() if node.key in ("deny", "ask", "allow") and node.elements]
    if not lists or {node for node in lost.walk() if node.as_text} - {one for node in lists for one in node.elements}:
        return None
    added = (Edit(lost.file.path, node.path, "add", node.plain()) for node in lists if node.key != "allow")
    edits = (Edit(lost.file.path, lost.path, "drop-repeats"), *added)
    return Proposal(f"Merge the two {code(lost.name)}.", edits, "The deny and ask rules of both apply.")


def _without_secret(fixer: Fixer, node: Node) -> Proposal:
    rotate = f"Rotate the credential that stood under {code(node.name)} in {node.file.path}: Git's history keeps it."
    if "allow" in node.path or "allowed" in node.path:
        summary = f"Remove an allow rule in {node.file.path} that holds a credential."
        return Proposal(summary, without(node), "That command needs approval.", rotate)
    # What was not kept cannot be written again, so then the variable holds the whole value.
    is_part = node.as_text.count(MARKER) == 1 and NOT_KEPT not in node.as_text and node.as_text != MARKER
    variable, text = _variable(node), node.as_text.replace(MARKER, "{}") if is_part else "{}"
    reference = _references().get(node.file.format)
    if node.file.format == WORKFLOW.name:
        is_whole = node.file.path.startswith(".github/") and node.text == MARKER and node.path[-2] in ("env", "with")
        variable = re.sub(r"\W", "_", node.key).upper().replace("GITHUB_", "GH_")
        edits: tuple[Edit, ...] = (edit_at(node, "set", f"${{{{ secrets.{variable} }}}}"),) if is_whole else ()
        summary = f"Take {code(node.key)} from the secret `{variable}`."
        return Proposal(
            summary, edits, "The job needs that secret.", f"{rotate} Then store the new one as `{variable}`."
        )
    if reference and (node.file.format == DEVCONTAINER.name or not set(node.path).isdisjoint(_EXPANDED)):
        # A variable cannot stand for a whole command line, or for a `NAME=value` entry.
        fits = is_part or node.text == MARKER or (isinstance(node.path[-1], str) and node.key != "command")
        edits = (edit_at(node, "set", text.replace("{}", reference.format(variable))),) if fits else ()
    else:
        edits = fixer.refer_to(node, variable, text)
    holds = "the new credential" if is_part or node.text == MARKER else "the whole value, with the new credential"
    return Proposal(
        f"Take {code(node.name)} from the variable `{variable}`.",
        edits,
        f"It works only where `{variable}` is set.",
        f"{rotate} Then set `{variable}` to {holds}.",
    )


def _references() -> Mapping[str, str]:
    return _REFERENCES | {name: text for agent in AGENTS.values() for name, text in agent.fixer.references.items()}


def _variable(node: Node) -> str:
    if node.key.isidentifier() and not set(node.path[-2:-1]).isdisjoint(_VARIABLE_BLOCKS):
        return node.key
    if named := re.match(r"([A-Z_][A-Z\d_]*)=", node.as_text):
        return named[1]
    words = [str(key) for key in node.path if key not in _GENERAL_KEYS]
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z\d]+", "_", " ".join(words)).upper().strip("_")
    name = re.sub(r"_(?:AUTHORIZATION|ARGS|COMMAND)(?=_\d+$|$)", "_TOKEN", name)
    return name if name.isidentifier() else f"TOKEN_{name}"


def _is_start_up_mount(node: Node) -> bool:
    folders = [agent.folder for agent in AGENTS.values() if agent.folder]
    return node.path[:-1] == ("mounts",) and not any(folder.lstrip(".") in node.as_text for folder in folders)


def _read_only(node: Node) -> Proposal:
    effect = "The container can read that folder of the host, and cannot change it."
    return Proposal(f"Mount {code(node.as_text)} read-only.", (edit_at(node, "set", f"{node.text},readonly"),), effect)


def _pinned(fixer: Fixer, server: ToolServer, versions: Versions) -> Iterator[Proposal]:
    ecosystem, _, name = (server.package or "").partition(":")
    if ecosystem not in ("npm", "pypi"):
        return
    spec = re.compile(rf"(?<![^\s=\"'])({re.escape(name)}(?:\[[\w,-]*\])?)(?:[@=<>~!][^\s\"']*)?(?![^\s\"'])")
    entries = [entry for entry in fixer.nodes_of("tool_servers", server) if entry.get("command")]
    for entry in entries:
        nodes = [*entry.get("command").strings, *entry.get("args").strings]
        node = next((node for node in nodes if spec.search(node.as_text)), None)
        if node and (version := versions(f"{ecosystem}:{name}", server.version or "")):
            text = spec.sub(rf"\g<1>{'@' if ecosystem == 'npm' else '=='}{version}", node.as_text, count=1)
            summary = f"Pin the tool server {code(server.name)} to {code(name)} {version}."
            yield Proposal(summary, (edit_at(node, "set", text),), "It stays at that version until somebody raises it.")
