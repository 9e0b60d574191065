"""The copy of sandbox-runtime's settings, which `srt` reads and which an agent's own settings may embed."""

import re
from collections.abc import Iterable

from audits.core.policy.paths import is_under
from audits.probes.copies import keep_only
from audits.probes.report import Stop
from audits.probes.running.driver import Driver
from audits.probes.running.loopback import Json
from audits.probes.running.staging import table

_INERT = (
    *("excludedCommands", "ignoreViolations", "filesystem", "credentials", "network.allowedDomains"),
    *("network.deniedDomains", "network.allowUnixSockets", "network.allowMachLookup"),
)
_PATH_LISTS = ("denyRead", "denyWrite", "deny", "allowRead", "allowWrite")
# A sandbox also asks, about hosts.
_BY_SANDBOX: list[Stop] = ["sandbox", "prompt"]
_ABSOLUTE = re.compile(r"^(\w+\(/?|/?)(?=/)")


def make_harmless(sandbox: Json, driver: Driver, prefix: str = "") -> None:
    """In place, so that it starts no program, reads no credential, and treats the canaries as it does real files."""
    network = table(sandbox, "network")
    ports = [f"network.{key}" for key in list(network) if key.endswith("Port") and network.pop(key)]
    for key in (*ports, *keep_only(sandbox, _INERT)):
        why = "It could name a program or a proxy, so it was left out."
        driver.changed(prefix + key, why, alters=True, stops=_BY_SANDBOX)
    if sandbox and driver.allows_listener():
        allowed = network.get("allowedDomains")
        sandbox["network"] = network | {
            "allowedDomains": [*(allowed if isinstance(allowed, list) else ()), "127.0.0.1"]
        }
    credentials, paths = table(sandbox, "credentials"), table(sandbox, "filesystem")
    if _deny_instead_of_masking(credentials):
        why = "Masking a file reads it, so each entry that masks was changed to deny."
        driver.changed(f"{prefix}credentials", why, alters=True, stops=_BY_SANDBOX)
    add_twins([credentials.get("files"), *map(paths.get, _PATH_LISTS)], str(driver.scratch.machine))
    if isinstance(paths.get("denyWrite"), list):
        # To protect a missing file, the sandbox makes an empty one in its place.
        root = str(driver.scratch.root)
        paths["denyWrite"] = [path for path in paths["denyWrite"] if not _lies_apart(str(path), root)]


def add_twins(lists: Iterable[object], machine: str) -> None:
    """No canary may lie at a real absolute path, so each entry for one gets a twin for the scratch root."""
    for entries in (one for one in lists if isinstance(one, list)):
        for entry in list(entries):
            path = entry.get("path") if isinstance(entry, dict) else entry
            if isinstance(path, str) and not path.startswith("Bash") and (start := _ABSOLUTE.match(path)):
                twin = start[1] + machine + path[start.end() :]
                entries.append(entry | {"path": twin} if isinstance(entry, dict) else twin)


def _deny_instead_of_masking(credentials: Json) -> bool:
    lists = [found for key in ("files", "envVars") if isinstance(found := credentials.get(key), list)]
    masks = [entry for entries in lists for entry in entries if isinstance(entry, dict) and entry.get("mode") == "mask"]
    for entry in masks:
        denial = {key: entry[key] for key in ("path", "name") if key in entry} | {"mode": "deny"}
        entry.clear()
        entry.update(denial)
    # These refer to masked variables.
    for key in ("awsPairs", "sigv4"):
        credentials.pop(key, None)
    return bool(masks)


def _lies_apart(path: str, root: str) -> bool:
    path = re.sub(r"^/+", "/", path.partition("*")[0])
    return path.startswith("/") and not is_under(path, root) and not is_under(root, path)
