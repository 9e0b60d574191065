"""Codex in CI: `codex exec`, and the action that runs it."""

import json
import tomllib
from collections.abc import Sequence

from audits.agents.codex.files import CONFIG
from audits.core.ci import Given, InCI, Start
from audits.core.redaction import is_hidden

_BYPASS = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SWITCHES = " ".join((*_BYPASS, "--full-auto --skip-git-repo-check --json --oss --search --ephemeral -q --quiet"))
_CHORES = "login logout mcp completion features apply sandbox debug help update execpolicy app-server"


def _setting(start: Start, key: str, value: str, at: Given | None = None) -> None:
    if value:
        start.lay(CONFIG, f"{key} = {json.dumps(value)}", at.node if at else None)


def _override(start: Start, given: Given) -> None:
    """A value that is not TOML is taken as text."""
    key, _, value = given.text.partition("=")
    if is_hidden(key) or (given.unresolved and not key.startswith("model")):
        start.doubts.append(given)
        return
    try:
        tomllib.loads(given.text)
    except tomllib.TOMLDecodeError:
        _setting(start, key, value, given)
    else:
        start.lay(CONFIG, given.text, given.node)


def _read_flags(start: Start, words: Sequence[Given], sandbox: Given | None = None) -> None:
    flags = start.flags(words, switches=_SWITCHES, chores=_CHORES)
    start.lay(CONFIG, 'sandbox_mode = "read-only"', layer="user")
    for override in flags.all("-c", "--config"):
        _override(start, override)
    # Without a terminal it never asks.
    _setting(start, "approval_policy", "never")
    if given := flags.last("--full-auto"):
        _setting(start, "sandbox_mode", "workspace-write", given)
    chosen = sandbox or flags.last("-s", "--sandbox")
    _setting(start, "sandbox_mode", start.read(chosen), chosen)
    if given := flags.last(*_BYPASS):
        _setting(start, "sandbox_mode", "danger-full-access", given)
    for folder in flags.all("--add-dir"):
        start.lay(CONFIG, f"sandbox_workspace_write.writable_roots = {json.dumps([folder.text])}", folder.node)
    # A profile is a file in the runner's home folder.
    start.doubts += flags.all("-p", "--profile")
    start.folder = flags.last("-C", "--cd")
    start.set_model(flags.last("-m", "--model"))


def _action(start: Start) -> None:
    step = start.step
    start.admit(step.input("allow-users"))
    strategy = step.input("safety-strategy")
    safety = start.read(strategy) if strategy else "drop-sudo"
    # With sudo, the key can be read from the memory of the proxy that holds it.
    start.brokered = ("openai-api-key",) if safety in ("drop-sudo", "unprivileged-user") else ()
    sandbox = strategy if safety == "read-only" else step.input("sandbox")
    profile = None if sandbox else step.input("permission-profile")
    _read_flags(start, step.arguments("codex-args"), sandbox or Given("workspace-write", start.node))
    _setting(start, "default_permissions", start.read(profile), profile)
    # Any other than a built-in profile is defined in `codex-home`.
    start.doubts += [profile] if profile and not profile.text.startswith(":") else []
    start.version, start.folder = step.input("codex-version"), step.input("working-directory")
    start.set_model(step.input("model"))


IN_CI = InCI(
    actions={"openai/codex-action": _action},
    programs=dict.fromkeys(("codex", "@openai/codex"), lambda start: _read_flags(start, start.words)),
    unattended=("exec", "--full-auto", *_BYPASS),
)
