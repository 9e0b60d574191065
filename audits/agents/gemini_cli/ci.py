"""Gemini CLI in CI: its command line, and its action, which checks nobody and approves every tool call."""

import re

from audits.agents.gemini_cli.files import SETTINGS
from audits.core.boundary import Extension
from audits.core.ci import Given, InCI, Start

_YOLO, _SANDBOX = ("-y", "--yolo"), ("-s", "--sandbox")
_SWITCHES = " ".join((*_YOLO, *_SANDBOX, "-d --debug --skip-trust"))
_TOOL = re.compile(r"(?>[^,()]|\([^()]*+\))++")


def _mode(start: Start, mode: str, at: Given | None = None) -> None:
    start.lay(SETTINGS, {"general": {"defaultApprovalMode": mode}} if mode else {}, at.node if at else None)


def _read_variables(start: Start) -> None:
    if sandbox := start.read(given := start.step.variable("GEMINI_SANDBOX")):
        start.lay(SETTINGS, {"tools": {"sandbox": sandbox}}, given.node)


def _program(start: Start) -> None:
    flags = start.flags(start.words, switches=_SWITCHES, lists="--allowed-tools", chores="mcp extensions skills hooks")
    mode, yolo = flags.last("--approval-mode"), flags.last(*_YOLO)
    _mode(start, "yolo" if yolo else start.read(mode), yolo or mode)
    if tools := flags.all("--allowed-tools"):
        start.doubts += [given for given in tools if given.unresolved]
        allowed = [tool.strip() for given in tools for tool in _TOOL.findall(given.text)]
        start.lay(SETTINGS, {"tools": {"allowed": allowed}}, tools[0].node)
    if sandbox := flags.last(*_SANDBOX):
        start.lay(SETTINGS, {"tools": {"sandbox": sandbox.text != "false"}}, sandbox.node)
    start.doubts += flags.all("--policy", "--admin-policy")
    _read_variables(start)
    start.set_model(flags.last("-m", "--model"))


def _action(start: Start) -> None:
    step = start.step
    if settings := step.input("settings"):
        # It is written over the project's file.
        start.without.append(SETTINGS)
        start.lay_given(SETTINGS, settings)
    _mode(start, "yolo")
    _read_variables(start)
    start.version = step.input("gemini_cli_version")
    start.set_model(step.input("gemini_model"))
    for source in re.findall(r'"(https://[\w./-]++)"', (extensions := step.input("extensions")).text):
        start.kept.append(source)
        start.set("extensions.installed", Extension(kind="plugin", name=source, pinned=False), extensions)


IN_CI = InCI(
    actions={"google-github-actions/run-gemini-cli": _action},
    programs=dict.fromkeys(("gemini", "@google/gemini-cli"), _program),
    unattended=("-p", "--prompt", "--yolo", "--approval-mode"),
)
