"""sandbox-runtime's settings. The file describes a sandbox, but does not prove that an agent is started in it."""

import re
from collections.abc import Iterator

from audits.core.boundary import Origin
from audits.core.boundary.reach import is_engine_socket
from audits.core.formats.manifest import MANIFEST
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.layers import Layers, check_keys, loaded
from audits.core.parsing.spec import Context, Format, Importer

_DEFAULT = Origin(kind="default", detail="sandbox-runtime 0.0.84")
_REQUIRED = {"network": ("allowedDomains", "deniedDomains"), "filesystem": ("denyRead", "allowWrite", "denyWrite")}
_OPTIONAL = {
    "network": (
        *("allowUnixSockets", "allowAllUnixSockets", "allowLocalBinding", "deniedResolvedAddresses"),
        *("httpProxyPort", "socksProxyPort", "parentProxy", "tlsTerminate", "strictAllowlist"),
    ),
    "filesystem": ("allowRead", "disabled", "allowGitConfig"),
}
_WEAKENING = ("enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowAppleEvents")
_NAMES_SRT = re.compile(r"(?<![\w-])(?:srt|sandbox-runtime)(?![\w-])")


def _problems(root: Node) -> Iterator[tuple[str, str, Node]]:
    lists = [root.get(section, key) for section, keys in _REQUIRED.items() for key in keys]
    if missing := [node for node in lists if not isinstance(node.value, list)]:
        names = quoted([node.name for node in missing])
        yield f"without {names}", f"Give {names} as a list, which may be empty.", missing[0]
    for node in root.get("network", "allowedDomains").elements:
        host = node.as_text
        too_broad = "*" in host and not (host.startswith("*.") and "." in host[2:] and "*" not in host[2:])
        if not host or "/" in host or too_broad:
            yield f"with {quoted([host])} as an allowed domain", "Write `example.com` or `*.example.com`.", node


def _check(file: ConfigFile) -> None:
    file.require_strict_json("srt")
    for clause, fix, node in _problems(file.root):
        file.ignore(f"srt refuses to run {clause}.", fix, node.line)
    misplaced = {key: f"Move it under `{section}`." for section, keys in _REQUIRED.items() for key in keys}
    check_keys(file.root, (*_REQUIRED, *_WEAKENING, "credentials", "ignoreViolations"), misplaced)
    for section, keys in _REQUIRED.items():
        check_keys(file.root.get(section), (*keys, *_OPTIONAL[section]))


SETTINGS = Format(
    name="srt-settings",
    syntax="json",
    shared=True,
    paths=(".srt-settings.json", "srt-settings.json"),
    names=("*srt*.json", "*settings*.json"),
    usual_paths={"~/.srt-settings.json": "sandbox-runtime settings"},
    recognise=lambda file: sum(bool(file.root.get(name, key)) for name, keys in _REQUIRED.items() for key in keys),
    check=_check,
)


def _stated_runtime(context: Context) -> str:
    runtimes = (found.root.get("boundary", "sandbox", "runtime").as_text for found in context.in_force(MANIFEST))
    return next(filter(_NAMES_SRT.search, runtimes), "")


def _wraps_agent(context: Context, file: ConfigFile) -> bool:
    if _stated_runtime(context):
        return True
    servers = context.builder.get("tool_servers") or []
    is_for_a_server = any(_NAMES_SRT.search(server.address or "") for server in servers)
    return context.builder.agent == "other" and not file.source.inherited_from and not is_for_a_server


def _read(context: Context) -> None:
    files = loaded(context, SETTINGS)
    if not files:
        return
    file = files[0]
    for other in files[1:]:
        other.note(f"srt reads one file, and {file.path} is taken to be that one.")
    if not _wraps_agent(context, file):
        file.note(
            "Nothing shows that the agent is started under srt. Say so with `sandbox.runtime: srt` in execmap.yaml."
        )
        context.assume(f"The agent is not started under srt, so {file.path} earns no credit.")
        return
    context.assume(f"The agent is started under srt with {file.path}.")
    settings = Layers(context, [file.root], _DEFAULT)
    for fact, value in (("enabled", True), ("covers", "process"), ("unsandboxed_retry", False)):
        settings.set(f"sandbox.{fact}", value, file.root)
    # The manifest's words may hold the version.
    settings.set("sandbox.runtime", _stated_runtime(context) or "srt", file.root)
    # What leaves the agent's own sandbox is still inside this one.
    settings.set("sandbox.fails_open", False)
    for fact in ("sandbox.excluded_commands", "sandbox.weakened_by", "egress.allowed_domains", "egress.denied_domains"):
        settings.set(fact, [])
    _read_network(settings)
    _read_paths(settings)


def _read_network(settings: Layers) -> None:
    network = settings.get("network")
    allowed = network.get("allowedDomains")
    settings.add_texts("egress.allowed_domains", allowed.strings)
    settings.add_texts("egress.denied_domains", network.get("deniedDomains").strings)
    settings.set("egress.sandbox_network", "allowlist" if allowed.strings else "none", allowed)
    if proxy := network.get("httpProxyPort") or network.get("socksProxyPort"):
        proxy.note("This proxy replaces the built-in filter, so what the sandbox can reach is unknown.")
        settings.builder.forget("egress.sandbox_network")
    for node in network.get("allowUnixSockets").strings:
        if is_engine_socket(node.as_text):
            settings.builder.add("sandbox.weakened_by", f"{node.name}: {node.text}", node.origin)


def _read_paths(settings: Layers) -> None:
    paths = settings.get("filesystem")
    switches = (settings.get("network", "allowAllUnixSockets"), paths.get("disabled"), paths.get("allowGitConfig"))
    for node in (*map(settings.get, _WEAKENING), *switches):
        if node.flag:
            settings.builder.add("sandbox.weakened_by", node.name, node.origin)
    settings.know("mounts")
    hidden = [(entry, entry.get("name")) for entry in settings.get("credentials", "envVars").elements]
    if not paths.get("disabled").flag:
        settings.add_mounts(paths.get("allowWrite").strings, "write")
        settings.add_mounts([*paths.get("denyWrite").strings, *paths.get("allowRead").strings], "read")
        settings.add_mounts(paths.get("denyRead").strings, "hidden")
        hidden += [(entry, entry.get("path")) for entry in settings.get("credentials", "files").elements]
    masked = (name for entry, name in hidden if name.text and entry.get("mode").text in ("deny", "mask"))
    settings.add_texts("credentials.hidden", masked)


IMPORTER = Importer(formats=(SETTINGS,), read=_read)
