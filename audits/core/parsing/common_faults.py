"""Faults that several formats share: repeated keys, secrets and redirected model endpoints."""

from collections import defaultdict
from collections.abc import Collection
from urllib.parse import urlsplit

from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.types import REPOSITORY_LAYERS
from audits.core.redaction import MARKER, has_marker, is_hidden

_DENYING = ("deny", "forbidden", "denylist")


def report_duplicates(file: ConfigFile) -> None:
    for lost, kept in file.duplicates:
        # Repeating a key is a common way to write comments in JSON.
        if lost.plain() == kept.plain() or kept.key.lower().startswith(("_", "//", "#", "$comment", "comment")):
            continue
        loses_denies = any(_in_deny_rule(node) for node in lost.walk())
        kept.fault(
            "key-duplicated",
            "high" if loses_denies else "medium",
            f"{quoted([kept.name])} is set twice. The value on line {kept.line} replaces the one on line {lost.line}.",
            f"Merge the two into one {quoted([kept.key])}.",
            in_denylist=loses_denies,
            about=[lost],
        )


def report_secrets(file: ConfigFile) -> None:
    """Raise a fault for each redaction marker. A stored file has only the markers, and so gives the same faults."""
    text = file.source.text
    if not has_marker(text):
        return
    groups: dict[str, list[Node]] = defaultdict(list)
    placed = 0
    for node in file.root.walk():
        if markers := node.key.count(MARKER) + node.as_text.count(MARKER):
            placed += markers
            groups[node.name.rpartition(".")[0] if has_marker(node.key) else node.name].append(node)
    for name, nodes in groups.items():
        where = quoted([name]) + (f" ({len(nodes)} entries)" if len(nodes) > 1 else "")
        _report_secret(file, name, where, nodes[0].line, len(nodes), in_denylist=all(map(_in_deny_rule, nodes)))
    if placed < text.count(MARKER):
        taken = {node.line for nodes in groups.values() for node in nodes}
        lines = [number for number, line in enumerate(text.split("\n"), 1) if has_marker(line)]
        line = next((number for number in lines if number not in taken), lines[0])
        _report_secret(file, "text", "a comment or other text", line, text.count(MARKER) - placed, in_denylist=False)


def _report_secret(
    file: ConfigFile, cause: str, where: str, line: int | None, count: int, *, in_denylist: bool
) -> None:
    file.fault(
        "secret-literal",
        "high",
        f"A credential is written out in {where}. Its value was removed from this copy.",
        f"Take the credential out of {where}, and rotate it. Where it is needed, refer to an environment variable.",
        line=line,
        cause=cause,
        # Their values are gone, so they can only be counted.
        about=[f"credential {number + 1}" for number in range(count)],
        in_denylist=in_denylist,
    )


def _in_deny_rule(node: Node) -> bool:
    return node.text in _DENYING or any(str(key).lower() in _DENYING for key in node.path)


def report_endpoint(node: Node, vendor_hosts: Collection[str] = ()) -> None:
    """Raise a fault if a repository's file sends the model's traffic to a host that is not the vendor's."""
    address = node.as_text.strip()
    if not address or node.file.layer not in REPOSITORY_LAYERS or (host := _host(address)) in vendor_hosts:
        return
    place = "an address that was not kept" if is_hidden(host) else quoted([host])
    node.fault(
        "model-endpoint-redirected",
        "high",
        f"{quoted([node.name])} sends the model's traffic to {place}, which receives every prompt and the user's key.",
        f"Remove {quoted([node.key])} from the repository. If that gateway is yours, set it in a managed or user file.",
    )


def _host(address: str) -> str:
    try:
        host = urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        host = None
    # Only a host name is case-blind. A reference or a marker stays as it is.
    return host if host and "$" not in host and "{" not in host and not is_hidden(host.upper()) else address
