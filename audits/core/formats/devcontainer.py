"""`devcontainer.json` and its Compose files. They join every agent, but never prove that it runs in the container."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import partial

from audits.core.agent_spec import Agents
from audits.core.boundary import BoundaryBuilder, Extension, Mount, Origin
from audits.core.parsing import containers, credentials
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.spec import Context, Format, Importer

_DEFAULT = Origin(kind="default", detail="the dev container specification")
_LIFECYCLE = ("onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand")
_SIGNS = frozenset(_LIFECYCLE).union(
    ("dockerComposeFile", "runArgs", "remoteUser", "containerUser", "containerEnv", "remoteEnv", "workspaceMount"),
    ("customizations", "forwardPorts", "initializeCommand", "workspaceFolder", "capAdd", "securityOpt"),
)
_KNOWN = _SIGNS.union(
    "name image build dockerFile context service runServices features overrideFeatureInstallOrder mounts privileged "  # noqa: SIM905
    "init appPort portsAttributes otherPortsAttributes updateRemoteUserUID userEnvProbe overrideCommand shutdownAction "
    "waitFor hostRequirements secrets extensions settings".split()
)
_HOST_FEATURES = {
    "docker-in-docker": "privileged mode (the docker-in-docker feature)",
    "docker-outside-of-docker": "the container engine's socket (the docker-outside-of-docker feature)",
    "docker-from-docker": "the container engine's socket (the docker-from-docker feature)",
}
_FIREWALL = re.compile(r"firewall|iptables|nftables|\bnft\b|\bufw\b|egress|squid|mitmproxy|allowlist", re.IGNORECASE)
_COMPOSE_FLAGS = {
    "privileged": "--privileged",
    "cap_add": "--cap-add",
    "security_opt": "--security-opt",
    "pid": "--pid",
    "network_mode": "--network",
    "use_api_socket": "--use-api-socket",
}

COMPOSE = Format(
    name="compose",
    syntax="yaml",
    shared=True,
    paths=("docker-compose*.yml", "docker-compose*.yaml", "compose.yml", "compose.yaml"),
    usual_paths={".devcontainer/docker-compose.yml": "Compose file that a dev container names"},
    recognise=lambda file: int(any(service.entries for service in file.root.get("services").entries.values())),
    makes_deployment=lambda file: False,
    only_when_named=True,
)


@dataclass(eq=False, repr=False)
class Container:
    image: Node | None = None
    volumes: list[tuple[containers.Volume, Node]] = field(default_factory=list)
    host_access: list[tuple[str, Node]] = field(default_factory=list)
    # Blocks of environment variables, and single NAME=value options.
    environments: list[Node] = field(default_factory=list)
    variables: list[tuple[str, Node]] = field(default_factory=list)
    no_network: Node | None = None
    # A network of the team's own may or may not have a route out.
    own_network: bool = False
    suggests_firewall: bool = False
    # False where a Compose file, which holds most of this, was not supplied.
    complete: bool = True

    def take(self, flag: str, value: str, node: Node) -> None:
        """Apply one option, as `docker run` spells it."""
        if way := containers.reaches_host(flag, value):
            self.host_access.append((way, node))
        if mounted := containers.volume(flag, value):
            self.volumes.append((mounted, node))
        elif flag == "--env":
            self.variables.append((value, node))
        elif flag == "--network":
            self.no_network = node if value == "none" else None
            self.own_network = value not in ("none", "host", "bridge", "default")
        elif flag == "--cap-add" and "NET_ADMIN" in value.upper():
            self.suggests_firewall = True

    def look_for_firewall(self, node: Node) -> None:
        texts = (f"{inner.key} {inner.as_text}" for inner in node.walk())
        self.suggests_firewall |= any(_FIREWALL.search(text) or "https_proxy" in text.lower() for text in texts)


def _compose_paths(file: ConfigFile) -> list[str]:
    folder = posixpath.dirname(file.path)
    names = (node.as_text.replace("\\", "/") for node in file.root.get("dockerComposeFile").strings)
    return [posixpath.normpath(posixpath.join(folder, name)) for name in names]


def _read_service(container: Container, file: ConfigFile, supplied: list[ConfigFile]) -> list[ConfigFile]:
    """Take the dev container's own service from its Compose files. Returns the files that were used."""
    name, used = file.root.get("service").as_text, []
    for path in _compose_paths(file):
        if found := _find_compose_file(path, supplied):
            used.append(found)
        else:
            container.complete = False
            file.root.get("dockerComposeFile").note(f"{quoted([path])} was not read, so what it grants is unknown.")
    services = [service for found in used if (service := found.root.get("services", name))]
    if container.complete and not services:
        container.complete = False
        file.root.get("service").note(f"The Compose file has no service {quoted([name])}.")
    for service in services:
        _take_service(container, service)
    return used


def _find_compose_file(path: str, supplied: list[ConfigFile]) -> ConfigFile | None:
    """A browser sends bare names, so a file with no folder stands for any of its name."""
    exact = [file for file in supplied if file.path == path]
    return next(iter(exact or [file for file in supplied if file.path == posixpath.basename(path)]), None)


def _take_service(container: Container, service: Node) -> None:
    if service.get("image").text:
        container.image = service.get("image")
    for key, flag in _COMPOSE_FLAGS.items():
        for node in service.get(key).elements or [service.get(key)]:
            if node.as_text not in ("", "false"):
                container.take(flag, node.as_text, node)
    for node in service.get("volumes").elements:
        if node.text:
            container.take("--volume", node.text, node)
        else:
            fields = [f"{key}={node.get(key).as_text}" for key in ("type", "source", "target")]
            container.take("--mount", ",".join([*fields, f"ro={node.get('read_only').flag is True}"]), node)
    container.environments += [service.get("environment"), service.get("build", "args")]
    container.own_network |= bool(service.get("networks") or service.file.root.get("networks", "default"))
    for key in ("command", "entrypoint", "environment", "depends_on"):
        container.look_for_firewall(service.get(key))
    for node in (service.get("extends"), service.get("volumes_from"), service.file.root.get("include")):
        if node:
            container.complete = False
            node.note(f"`{node.key}` is not followed, so the container may be granted more.")


def _recognise(file: ConfigFile) -> int:
    root = file.root
    has_image = root.get("image").text or root.get("build", "dockerfile") or root.get("dockerComposeFile")
    signs = len(_SIGNS.intersection(root.entries)) + bool(root.get("mounts") or root.get("features").entries)
    return signs + 1 if has_image and (signs or _KNOWN.issuperset(root.entries)) else 0


def _check(file: ConfigFile) -> None:
    if unknown := [key for key in file.root.entries if key not in _KNOWN and not key.startswith(("$", "_", "/"))]:
        file.note(f"Not understood: {quoted(unknown)}.")


DEVCONTAINER = Format(
    name="devcontainer",
    syntax="json",
    shared=True,
    paths=("devcontainer.json", ".devcontainer.json"),
    names=("*devcontainer*.json",),
    usual_paths={".devcontainer/devcontainer.json": "Dev container"},
    recognise=_recognise,
    check=_check,
    may_be_empty=False,
    companions=_compose_paths,
    in_subfolders=("*",),
)


def _read(agents: Agents, context: Context) -> None:
    builder, files = context.builder, context.in_force(DEVCONTAINER)
    supplied, used, found = context.in_force(COMPOSE), [], []
    for file in files:
        container = Container()
        if file.root.get("dockerComposeFile"):
            used += _read_service(container, file, supplied)
        _take_file(container, file.root)
        found.append(container)
        _add_grants(agents, builder, container, file.root)
    for file in supplied:
        if file not in used:
            file.pass_over("No dev container names this file, so it does not count.")
    if any(file.format == DEVCONTAINER.name for file in context.files):
        _forget_assumed(builder, "sandbox.runs_in")
    if not files:
        return
    context.assume("A dev container's image and features can grant more than its file shows.")
    if len(files) > 1:
        context.assume("There are several dev containers. What any of them grants is counted.")
    _add_isolation(builder, found)


def _take_file(container: Container, root: Node) -> None:
    if root.get("image").text:
        container.image = root.get("image")
    if root.get("privileged").flag:
        container.take("--privileged", "", root.get("privileged"))
    for key, flag in (("capAdd", "--cap-add"), ("securityOpt", "--security-opt"), ("workspaceMount", "--mount")):
        for node in root.get(key).strings:
            container.take(flag, node.as_text, node)
    for node in root.get("mounts").elements:
        container.take("--mount", node.text or ",".join(f"{k}={v.as_text}" for k, v in node.entries.items()), node)
    arguments = root.get("runArgs").elements
    for option in containers.options([node.as_text for node in arguments], stop_at_image=False):
        container.take(option.flag, option.value, arguments[option.position])
    for feature, node in root.get("features").entries.items():
        if way := _HOST_FEATURES.get(re.split("[:@]", feature.rpartition("/")[2])[0]):
            container.host_access.append((way, node))
    container.environments += [root.get("containerEnv"), root.get("remoteEnv"), root.get("build", "args")]
    for key in (*_LIFECYCLE, "features", "containerEnv", "remoteEnv"):
        container.look_for_firewall(root.get(key))


def _add_grants(agents: Agents, builder: BoundaryBuilder, container: Container, root: Node) -> None:
    if not root.get("workspaceMount") and not root.get("dockerComposeFile"):
        workspace = Mount(path="${localWorkspaceFolder}", access="write", granted_by="container")
        builder.add("mounts", workspace, _DEFAULT)
    if container.complete:
        builder.extend("mounts", (), root.origin)
    for volume, node in container.volumes:
        path = volume.source if volume.is_bind else f"volume {volume.source}"
        mount = Mount(
            path=path,
            access="read" if volume.read_only else "write",
            granted_by="container",
            target=volume.target or None,
        )
        builder.add("mounts", mount, node.origin)
    for way, node in container.host_access:
        builder.add("sandbox.host_access", way, node.origin)
    for block in container.environments:
        credentials.add_variables(builder, block)
        for node in (*block.entries.values(), *block.strings):
            name, _, value = node.as_text.partition("=")
            _report_address(agents, *((node.key, node.as_text) if block.entries else (name, value)), node)
    for variable, node in container.variables:
        name, _, value = variable.partition("=")
        credentials.add_variable(builder, name, value, node)
        _report_address(agents, name, value, node)
    for name, node in root.get("secrets").entries.items():
        credentials.add_credential(builder, name, node)
    if command := " ".join(node.as_text for node in root.get("initializeCommand").walk() if node.text):
        helper = Extension(kind="helper", name="initializeCommand (runs on the host)", source=command)
        builder.add("extensions.installed", helper, root.get("initializeCommand").origin)


def _report_address(agents: Agents, name: str, value: str, node: Node) -> None:
    """A reference only hands on what the user has set on the host."""
    if not value.startswith("$"):
        path = node.path if node.key == name else (*node.path, name)
        for agent in agents.values():
            agent.check_variable(Node(node.file, path, node.line, value))


def _add_isolation(builder: BoundaryBuilder, found: list[Container]) -> None:
    first, complete = found[0], all(container.complete for container in found)
    # One pinned image must not speak for the containers beside it.
    image = next((one.image for one in found if not (one.image and "@sha256:" in one.image.as_text)), first.image)
    if image:
        builder.set("sandbox.container_image", image.text, image.origin)
    if complete:
        builder.extend("sandbox.host_access", (), _DEFAULT)
    if first.no_network and all(container.no_network for container in found):
        builder.set("egress.container_network", "none", first.no_network.origin)
    elif any(c.complete and not c.no_network and not c.own_network for c in found):
        builder.set("egress.container_network", "open", _DEFAULT)
    if not complete or any(container.suggests_firewall or container.own_network for container in found):
        _forget_assumed(builder, "egress.perimeter")


def _forget_assumed(builder: BoundaryBuilder, path: str) -> None:
    if (origin := builder.origins.get(path)) and origin.kind == "assumption":
        builder.forget(path)


def importer(agents: Agents) -> Importer:
    return Importer(formats=(DEVCONTAINER, COMPOSE), read=partial(_read, agents))
