"""Cursor's command line in CI."""

from audits.agents.cursor.files import CLI, ENVIRONMENT, PERMISSIONS, WORKTREES
from audits.core.ci import InCI, Start

_FORCE = ("-f", "--force", "--yolo")


def _program(start: Start) -> None:
    switches = " ".join((*_FORCE, "-p --print --trust --approve-mcps"))
    flags = start.flags(start.words, switches=switches, chores="login logout status mcp update upgrade ls")
    start.without += [PERMISSIONS, ENVIRONMENT, WORKTREES]
    force = flags.last(*_FORCE)
    start.lay(CLI, {"approvalMode": "unrestricted" if force else "allowlist"}, force.node if force else None)
    start.set_model(flags.last("-m", "--model"))


IN_CI = InCI(programs={"cursor-agent": _program}, unattended=("-p", "--print"))
