"""A CycloneDX 1.6 inventory: each active deployment depends on its agent, model, runtimes, servers and extensions."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import uuid4
from wsgiref.util import FileWrapper

from django.db.models import F, QuerySet
from django.utils import timezone
from packageurl import PackageURL

from audits.agents.registry import AGENTS
from audits.core.advisories import Component, components, package_key
from audits.core.advisories.versions import is_exact
from audits.core.assessment.passes import passes_by_basis
from audits.core.boundary import Boundary
from audits.core.boundary.digests import digest_of
from audits.models import Deployment, Revision
from audits.models.deployments import is_outdated
from audits.queries.advisories import advisory_feed
from audits.queries.deployments import Selection, active_deployments
from audits.queries.exports import SMALL_BATCH, batches
from governance.accounts.models import User

Json = dict[str, Any]

_PURL_TYPES = {"npm": "npm", "pypi": "pypi", "go": "golang", "crates.io": "cargo", "rubygems": "gem", "nuget": "nuget"}
_LISTED_FACTS = ("agent.model", "tool_servers", "extensions.installed")
_LONGEST_VERSION = 1024


def cyclonedx_chunks(user: User, selection: Selection) -> Iterator[bytes]:
    """The components go out as they are read. The lists that follow them wait on disk."""
    head = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": timezone.now().isoformat(timespec="seconds"),
            "tools": {"components": [{"type": "application", "name": "execmap", "version": version("execmap")}]},
            "properties": _properties(
                advisory_warning=advisory_feed().warning,
                **{f"filter:{name}": value for name, value in selection.given().items()},
            ),
        },
    }
    with TemporaryFile() as dependencies, TemporaryFile() as incomplete:
        yield f'{json.dumps(head)[:-1]}, "components": ['.encode()
        separator = ""
        for listed in _components(user, selection, dependencies, incomplete):
            yield (separator + ", ".join(map(json.dumps, listed))).encode()
            separator = ", "
        yield b'], "dependencies": ['
        yield from _read_back(dependencies)
        yield b'], "compositions": ['
        if incomplete.tell():
            yield b'{"aggregate": "unknown", "dependencies": ['
            yield from _read_back(incomplete)
            yield b"]}"
        yield b"]}"


def _components(
    user: User, selection: Selection, dependencies: IO[bytes], incomplete: IO[bytes]
) -> Iterator[list[Json]]:
    """Each deployment, with the software that no earlier one had."""
    seen: set[str] = set()
    current = Revision.objects.filter(
        deployment__in=active_deployments(user, selection), number=F("deployment__revision_number")
    )
    marked: QuerySet[Any] = current.annotate(was_outdated=is_outdated("deployment"))
    for batch in batches(
        marked.select_related("deployment__team", "deployment__posture").defer("answers_json"), SMALL_BATCH
    ):
        for revision in batch:
            revision.deployment.was_outdated = revision.was_outdated
            unknown = [fact for fact in _LISTED_FACTS if revision.boundary.value(fact) is None]
            parts = {digest_of(part)[:32]: part for part in _parts(revision.boundary)}
            reference = f"deployment:{revision.deployment.team.slug}/{revision.deployment.slug}"
            _append(dependencies, {"ref": reference, "dependsOn": list(parts)})
            if unknown:
                _append(incomplete, reference)
            listed = {reference: _deployment(revision.deployment, unknown)} | parts
            yield [{"bom-ref": name, **part} for name, part in listed.items() if name not in seen]
            seen.update(parts)


def _append(items: IO[bytes], item: object) -> None:
    items.write(f"{', ' if items.tell() else ''}{json.dumps(item)}".encode())


def _read_back(items: IO[bytes]) -> Iterator[bytes]:
    items.seek(0)
    return FileWrapper(items)


def _properties(**values: object) -> list[Json]:
    return [
        {"name": f"execmap:{name}", "value": json.dumps(value) if isinstance(value, bool) else str(value)}
        for name, value in values.items()
        if value not in (None, "")
    ]


def _deployment(one: Deployment, unknown: list[str]) -> Json:
    current = one.posture.current
    properties = _properties(
        role="deployment",
        revision=one.revision_number,
        tier=one.tier,
        environment=one.environment,
        place=one.place,
        job=one.job or None,
        verdict=one.current_verdict,
        baseline_version=one.baseline_version,
        outdated=one.is_outdated or None,
        unknown=" ".join(unknown),
        **passes_by_basis({**current.coverage, **current.compositions}),
    )
    return {"type": "application", "group": one.team.slug, "name": one.name, "properties": properties}


def _parts(boundary: Boundary) -> Iterator[Json]:
    servers = {(server.name, False): server for server in boundary.tool_servers or ()}
    servers |= {(server.name, True): server for server in boundary.blocked_tool_servers}
    for one in components(boundary, AGENTS):
        server = servers[one.name, one.blocked] if one.role == "tool-server" else None
        said = {"transport": server.transport, "pinned": server.pinned} if server else {}
        known = {"version": (one.version or "")[:_LONGEST_VERSION], "purl": _purl(one)}
        yield {
            "type": "application",
            "name": one.name,
            **{name: value for name, value in known.items() if value},
            **({"scope": "excluded"} if one.blocked else {}),
            "properties": _properties(role=one.role, package=one.package, blocked=one.blocked or None, **said),
        }
    if model := boundary.agent.model:
        yield {"type": "machine-learning-model", "name": model, "properties": _properties(role="model")}
    for extension in boundary.value("extensions.installed") or ():
        properties = _properties(role=extension.kind, source=extension.source, pinned=extension.pinned)
        yield {"type": "library", "name": extension.name, "properties": properties}


def _purl(component: Component) -> str | None:
    """It carries a version only where that names one release."""
    ecosystem, _, path = package_key(component.package or "").partition(":")
    namespace, _, name = path.rpartition("/")
    if ecosystem == "oci" and name.strip():
        # Its version is a digest, since a tag can move.
        tag = component.version or ""
        digest = tag if tag.startswith("sha256:") else None
        qualifiers = {"repository_url": path if namespace else "", "tag": "" if digest else tag}
        return PackageURL("oci", None, name.lower(), digest, qualifiers).to_string()
    if ecosystem not in _PURL_TYPES or not name.strip():
        return None
    release = component.version if component.version and is_exact(component.version) else None
    return PackageURL(_PURL_TYPES[ecosystem], namespace or None, name, release).to_string()
