"""What an exposure search can find in a boundary: its packages, hosts, credentials' names and plugins."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from audits.core.advisories.inventory import origins_under
from audits.core.advisories.model import package_key
from audits.core.boundary import Boundary, Origin
from audits.core.boundary.facets import CREDENTIAL_SOURCES, OTHER_INSTALLS
from audits.core.parsing.launchers import identify, split_command

_HOST_IN_URL = re.compile(r"\b(?:https?|wss?|grpc)://(?:[^/\s@]{0,200}@)?(\w[\w.-]*|\[[\da-f:.]+\])", re.IGNORECASE)
_ORIGINS = {"agent": "agent.version", "sandbox-runtime": "sandbox.runtime"}


class Mention(NamedTuple):
    kind: str
    # As ecosystem:name, where `host` and `credential` count as ecosystems. Empty where only a name is known.
    package: str
    name: str
    origin: Origin | None
    version: str = ""
    blocked: bool = False
    reason: str = ""


def host_key(text: str) -> str:
    """From a URL, or from a host or a pattern of hosts with or without a port."""
    host = found[1] if (found := _HOST_IN_URL.match(text)) else re.sub(r":\d+$", "", text.partition("/")[0])
    return "host:" + re.sub(r"^\**\.", "*.", host.lower().rstrip("."))


def credential_key(name: str) -> str:
    return f"credential:{name.lower()}"


def origin_of(boundary: Boundary, role: str, name: str, blocked: bool, version: str | None = None) -> Origin | None:
    """Where one of its `components` is named. For an agent of no known version, a file that configures it."""
    if role == "agent" and (install := origins_under(boundary, OTHER_INSTALLS).get(version or "")):
        return install
    if role == "agent" and not boundary.agent.version:
        files = [one for one in boundary.origins.values() if one.file]
        own = next((one for one in files if one.layer != "managed"), next(iter(files), None))
        return own and own.model_copy(update={"line": None})
    return boundary.origin(_ORIGINS.get(role, "blocked_tool_servers" if blocked else "tool_servers"), name)


def mentions(boundary: Boundary) -> Iterator[Mention]:
    """All but the packages among its `components`, which its assessment already has."""
    yield from _tool_servers(boundary)
    yield from _extensions(boundary)
    yield from _domains(boundary)
    yield from _credentials(boundary)
    for action in boundary.value(path := "job.actions") or ():
        name, _, version = action.partition("@")
        # Advisories name the repository, and a job may use a folder of it.
        package = package_key(f"github actions:{'/'.join(name.split('/')[:2])}")
        yield Mention("action", package, name, boundary.origin(path, action), version)
    if image := boundary.value(path := "sandbox.container_image"):
        yield from _started_by(["docker", "run", image], "image", "", boundary.origin(path))
    if destination := boundary.value(path := "runtime_logs.destination"):
        yield from _hosts_in(destination, "", boundary.origin(path), "Its logs go to this host.")
    for fault in boundary.faults:
        if fault.rule == "model-endpoint-redirected":
            origin = Origin(kind="file", file=fault.file, line=fault.line)
            for key in (host_key(setting.partition(": ")[2]) for setting in fault.about):
                yield Mention("host", key, "", origin, reason="The model's traffic goes to this host.")


def _tool_servers(boundary: Boundary) -> Iterator[Mention]:
    for path, blocked in (("tool_servers", False), ("blocked_tool_servers", True)):
        for server in boundary.value(path) or ():
            origin, address = boundary.origin(path, server), server.address or ""
            has_package = server.package or identify(split_command(address)).package
            # Its name goes on one row, so that a search for the name finds it once.
            found = list(_hosts_in(address, "" if has_package else server.name, origin, "A tool server uses it."))
            if not (found or has_package):
                found = [Mention("tool-server", "", server.name, origin, reason="Its package is not known.")]
            for one in found:
                yield (
                    one._replace(blocked=True, reason="A setting stops its server from starting.") if blocked else one
                )


def _extensions(boundary: Boundary) -> Iterator[Mention]:
    hosts: dict[str, Mention] = {}
    for one in boundary.value(path := "extensions.installed") or ():
        origin, source = boundary.origin(path, one), one.source or ""
        if one.kind == "plugin":
            yield Mention("plugin", "", one.name, origin, reason="It loads this plugin.")
        elif one.kind != "skill":
            yield from _started_by(split_command(source), one.kind, one.name, origin)
        for host in _hosts_in(source, "", origin, f"A {one.kind} names this host."):
            hosts.setdefault(host.package, host)
    yield from hosts.values()


def _domains(boundary: Boundary) -> Iterator[Mention]:
    denied = [host_key(one) for one in boundary.value("egress.denied_domains") or ()]
    for path in ("egress.allowed_domains", "egress.denied_domains"):
        for domain in boundary.value(path) or ():
            key = host_key(domain)
            blocked = key in denied or any(fnmatchcase(key, pattern) for pattern in denied)
            reason = f"A network rule {'refuses' if blocked else 'allows'} it."
            yield Mention("host", key, "", boundary.origin(path, domain), "", blocked, reason)


def _credentials(boundary: Boundary) -> Iterator[Mention]:
    for one in boundary.value(path := "credentials.available") or ():
        origin = boundary.origin(path, one)
        yield Mention("credential", credential_key(one.name), one.name, origin, reason="It can use this credential.")
    own = {one.name for one in boundary.value(path) or ()}
    for name, origin in origins_under(boundary, CREDENTIAL_SOURCES).items():
        if name not in own:
            yield Mention("credential", credential_key(name), name, origin, reason="It gets this under another name.")
    for name in filter(str.isidentifier, boundary.value(path := "credentials.hidden") or ()):
        origin = boundary.origin(path, name)
        yield Mention("credential", credential_key(name), name, origin, "", True, "It is hidden from its commands.")


def _started_by(words: list[str], kind: str, name: str, origin: Origin | None) -> Iterator[Mention]:
    launch = identify(words)
    if launch.package:
        yield Mention(kind, package_key(launch.package), name, origin, (launch.pinned and launch.version) or "")


def _hosts_in(text: str, name: str, origin: Origin | None, reason: str) -> Iterator[Mention]:
    for key in dict.fromkeys(host_key(found[0]) for found in _HOST_IN_URL.finditer(text)):
        yield Mention("host", key, name, origin, reason=reason)
