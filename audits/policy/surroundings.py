"""What stands around the rules: the sandbox and the hooks."""

import re

from audits.boundary import Boundary
from audits.regexes import lazy_regex

_OTHER_TOOLS = lazy_regex(r"^\w+\((?!.*(bash|shell|exec|\*))", re.IGNORECASE)


def contained(boundary: Boundary, *, leaves_sandbox: bool | None) -> bool | None:
    """Whether a sandbox, container or VM would hold a command."""
    sandbox = boundary.sandbox
    if sandbox is None:
        return None
    if sandbox.runs_in == "vm" or (sandbox.runs_in == "container" and not sandbox.host_access):
        return True
    if sandbox.enabled and (sandbox.covers == "process" or leaves_sandbox is False):
        return True
    may_run_in_container = sandbox.runs_in is None and sandbox.container_image and not sandbox.host_access
    if sandbox.enabled is None or may_run_in_container or (sandbox.enabled and leaves_sandbox is None):
        return None
    return False


def has_deciding_hook(boundary: Boundary) -> bool:
    """Whether a hook may answer for a shell command. A hook's name holds its matcher, in brackets."""
    return any(
        found.kind == "hook" and found.can_block is not False and not _OTHER_TOOLS.search(found.name)
        for found in boundary.value("extensions.installed") or ()
    )
