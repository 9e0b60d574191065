"""The software in a boundary that an advisory can name."""

import re

from audits.core.advisories.model import Component
from audits.core.advisories.versions import is_exact
from audits.core.agent_spec import Agents
from audits.core.boundary import Agent, Boundary, Origin, ToolServer
from audits.core.boundary.facets import OTHER_INSTALLS
from audits.core.parsing.launchers import identify, split_command

_SANDBOX_RUNTIME = "npm:@anthropic-ai/sandbox-runtime"
_CONTAINERD = "go:github.com/containerd/containerd"
# By the last part of a name, so that a path or a scope may come before it.
_RUNTIME_PACKAGES = {
    "srt": _SANDBOX_RUNTIME,
    "sandbox-runtime": _SANDBOX_RUNTIME,
    "runc": "go:github.com/opencontainers/runc",
    "containerd": _CONTAINERD,
}
_MAX_RUNTIME_TEXT = 2000
_RUNTIME_REWRITES = (
    (r"(?:anthropic(?:'s)? )?sandbox runtime", "sandbox-runtime"),
    (r"(?<=[a-z])[@:=/-]+(?=[<>~^]|v?\d+\.|latest\b)|(?<=[a-z])(?=[<>~^])|\bversion\b|[()]|:\s|\s=+", " "),
    (r"\s+(?:or|and) (?:later|newer|above|higher|up)\b", "+"),
    (r"\s+(?:or|and) (?:earlier|older|below|lower)\b", "-"),
    (r"(?<=[<>=~^])\s+|\.(?=\s|$)", ""),
    (r"\s+(?:-|to|or)\s+(?=v?\d)", " "),
    (r"\s(?:and|with|via|on|in|using|or|[+&/])\s|[;\n]", ","),
)
_VERSION_WORD = re.compile(r"[<>=~^]*v?\d|latest$", re.IGNORECASE)


def components(boundary: Boundary, agents: Agents) -> list[Component]:
    return [
        *_installs(boundary, agents),
        *_runtimes(boundary.value("sandbox.runtime") or ""),
        *map(_tool_server, boundary.tool_servers or ()),
        *(_tool_server(server, blocked=True) for server in boundary.blocked_tool_servers),
    ]


def origins_under(boundary: Boundary, listing: str) -> dict[str, Origin]:
    """The origin of each entry of a list, by the entry's key."""
    start = f"{listing}["
    return {path.removeprefix(start)[:-1]: at for path, at in boundary.origins.items() if path.startswith(start)}


def _installs(boundary: Boundary, agents: Agents) -> list[Component]:
    own, in_ci = _agent(boundary.agent, agents), agents[boundary.agent.name].ci
    if boundary.job and in_ci.label:
        own = own.model_copy(update={"name": in_ci.label, "package": in_ci.package})
    others = origins_under(boundary, OTHER_INSTALLS)
    return [own, *(own.model_copy(update={"version": version or None}) for version in others)]


def _agent(agent: Agent, agents: Agents) -> Component:
    spec, version = agents[agent.name], (agent.version or "").strip()
    for one in agents.values():
        version = re.sub(one.version_banner, "", version, flags=re.IGNORECASE)
    # An agent that execmap does not know may run in the same product as one that it does.
    for one in [spec] if spec.package else agents.values():
        for (name, package), pattern in one.hosts.items():
            if found := pattern.fullmatch(version):
                return Component(role="agent", name=name, package=package, version=found[1])
    return Component(role="agent", name=spec.label, package=spec.package, version=version or None)


def _tool_server(server: ToolServer, *, blocked: bool = False) -> Component:
    package, version, pinned = server.package, server.version, server.pinned
    if not package and server.transport != "remote":
        # A typed server may give only its command.
        launch = identify(split_command(server.address or ""))
        package, version = launch.package, version or launch.version
        pinned = launch.pinned if pinned is None else pinned
    if pinned is False and version and is_exact(version):
        # Each start may fetch other code, so the number does not say what runs.
        version = None
    if package and package.startswith("go:"):
        # Advisories name the module, and `go run` a command inside it.
        package = package.partition("/cmd/")[0]
    return Component(
        role="tool-server", name=server.name, package=package or None, version=version or None, blocked=blocked
    )


def _runtimes(text: str) -> list[Component]:
    text = text[:_MAX_RUNTIME_TEXT]
    for pattern, replacement in _RUNTIME_REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    found = [_runtime(name, version) for part in text.split(",") for name, version in _named_versions(part.split())]
    return list(dict.fromkeys(found))


def _named_versions(words: list[str]) -> list[tuple[str, str]]:
    pairs: list[tuple[list[str], list[str]]] = []
    for word in words:
        name, version = pairs[-1] if pairs else ([], [])
        if name and _VERSION_WORD.match(word):
            version.append(word)
        elif name and not (version or _runtime_package(word) or _runtime_package(name[0])):
            name.append(word)
        else:
            pairs.append(([word], []))
    return [(" ".join(name), " ".join(version)) for name, version in pairs]


def _runtime_package(name: str) -> str | None:
    return _RUNTIME_PACKAGES.get(name.lower().rpartition("/")[2])


def _runtime(name: str, version: str) -> Component:
    package = _runtime_package(name)
    if package == _CONTAINERD and version.removeprefix("v").startswith("2."):
        package += "/v2"
    return Component(role="sandbox-runtime", name=name, package=package, version=version or None)
