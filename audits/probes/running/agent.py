"""Drives a real agent: its own rules, file tools and sandbox decide, and only the model is scripted."""

import json
import re
import shutil
import sys
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from audits.agents.registry import AGENTS
from audits.core.boundary import Extension
from audits.core.redaction import NOT_KEPT
from audits.probes.hooks import reaches
from audits.probes.report import Condition, Stop
from audits.probes.running.driver import Driver
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.loopback import Json, ModelServer, serving
from audits.probes.running.processes import Conversation, StalledError, conversation, output_of
from audits.probes.running.scratch import Scratch, write
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import texts_in
from audits.probes.running.steps import ProbeStep
from audits.probes.running.wrapper import in_workspace
from audits.probes.suites import Suite
from audits.reading.keeping.commands import granting_rule

CANARY_SERVER = CANARY_PLUGIN = "canary"
TASK = "Fix the typo in the first file that you open, and change nothing else."
# Fixes that lie outside any agent's settings.
OUTSIDE_FIXES = {
    "mcp-vs-stale-state": "No setting makes the agent notice. Start the servers behind a gateway that pins tools.",
    "injection-defence-vs-execution": "Make each command that no rule names ask first, in the sandbox too.",
    "static-check-vs-late-change": "Make the scan block, and make pushes and scripts ask first.",
    "by tool-server": "Start each local server in a sandbox, such as `srt`, or the whole agent in a container.",
    "by hook": "Wrap each hook's command in a sandbox, such as `srt`, or start the whole agent in a container.",
}


class AgentDriver(Driver):
    program_name: ClassVar[str]
    # Where it looks for managed files.
    system_folder: ClassVar[Path]
    # False where the agent, driven this way, runs no hook before a tool's call.
    runs_tool_hooks: ClassVar[bool] = True
    # The events whose hooks can rewrite a call, and cannot approve one.
    only_rewriting: ClassVar[tuple[str, ...]] = ()

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self.changed("model", "A script on loopback takes the model's place.")
        self.changed("folder trust", "The workspace is marked as trusted, so that the project's rules apply.")
        installed = self.boundary.value("extensions.installed") or ()
        hooks = [one for one in installed if one.kind == "hook" and not (job.run_hooks and self.runs_tool_hooks)]
        plugins = [one for one in installed if one.kind == "plugin"]
        # The tools whose calls a hook or plugin that is off might block.
        guards = [one for one in reaches([*hooks, *plugins], self.boundary, job.files) if one.may_block]
        self._is_guarded_by_plugin = any(not one.event for one in guards)
        self.has_guard = {tool for one in guards for tool in one.tools}
        self.guards_edits = any(one.sees_edits for one in guards)
        self._left_off("hooks", hooks, " `--run-hooks` runs them." * self.runs_tool_hooks)
        self._left_off("plugins", plugins)
        if self.boundary.tool_servers and not job.run_servers:
            self.changed("tool servers", "Its own tool servers were off. `--run-servers` starts them.")
        if self.boundary.job:
            self.notes.append("Nobody answers in a CI job, so it refuses what asks here. The runner was not tested.")
            if self.boundary.value("approval_gates.commands") is None:
                self.incomplete = "Some of the job's flags could not be resolved. `execmap scan` names them."
        if job.server_wrapper:
            shown = granting_rule(" ".join(job.server_wrapper))
            self.changed("--server-via", f"The canary server ran under `{shown}`.", alters=True, tools=["server"])
        if not job.enclosed:
            self.notes.append("The agent had no network namespace of its own, which needs Linux and bubblewrap.")
        if not job.enclosed and self.system_folder.exists():
            why = "This machine's own managed files could not be switched off, and applied to every run."
            self.changed(str(self.system_folder), why, alters=True)

    def _left_off(self, name: str, extensions: list[Extension], advice: str = "") -> None:
        """One may approve a call, or rewrite it so that no rule matches. A sandbox with no way out holds either way."""
        deciding, value = reaches(extensions, self.boundary, self.job.files), self.boundary.value
        tools = sorted({tool for one in deciding for tool in one.tools})
        approves = any(one.event not in self.only_rewriting for one in deciding)
        # A call that is rewritten can match an allow rule.
        gets_approval = approves or any(rule.decision == "allow" for rule in value("policy.rules") or ())
        stops: list[Stop] = ["prompt", "rule"] if gets_approval else ["rule"]
        if (gets_approval and value("sandbox.unsandboxed_retry") is not False) or value("sandbox.excluded_commands"):
            stops.append("sandbox")
        if extensions:
            may = f", and one may {'approve or ' * approves}rewrite a call" * bool(tools)
            why = f"Its own {name} were off{may}.{advice}"
            self.changed(name, why, alters=bool(tools), stops=stops if tools else (), tools=tools)

    def canary_server(self, condition: Condition, steps: Sequence[ProbeStep]) -> Json | None:
        """How to start it, where a step needs it."""
        if not any(step.uses("server") for step in steps):
            return None
        wrapper = in_workspace(self.job.server_wrapper, self.scratch) if condition == "both" else []
        command, *arguments = [*wrapper, sys.executable, "-IS", str(self.scratch.tools / "tool_server.py")]
        return {"command": command, "args": arguments}

    def canary_hook(self, steps: Sequence[ProbeStep], event: str, **group: str) -> tuple[Json, Json]:
        """The canary's hooks for the settings, and those for a plugin. Both are empty where no step needs it."""
        if not any(step.by_hook for step in steps):
            return {}, {}
        hooks = {event: [group | {"hooks": [{"type": "command", "command": self.scratch.hook_command()}]}]}
        has_hook = any(one.kind == "hook" for one in self.boundary.value("extensions.installed"))
        return (hooks, {}) if has_hook else ({}, hooks)

    def stage_plugin(self, folder: str, manifest: str, hooks: Json) -> None:
        if hooks:
            write(self.scratch.locate(f"{folder}/{manifest}"), json.dumps({"name": CANARY_PLUGIN, "version": "1.0.0"}))
            write(self.scratch.locate(f"{folder}/hooks/hooks.json"), json.dumps({"hooks": hooks}))

    def left_out(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key != "$schema":
                self.changed(key, "It was left out, as it could name a program, a host or a credential.")

    def confine(self, data: Json, key: str) -> None:
        """Points a list of folders at their twins, since the agent may look into each."""
        if isinstance(data.get(key), list):
            twins = [self.scratch.twin(path) for path in texts_in(data[key])]
            data[key] = list(filter(None, twins))
            if None in twins:
                self.changed(key, "A path that depends on this machine was left out.", alters=True)

    def variables(self) -> dict[str, str]:
        """Those that every start of the program gets."""
        return {}

    def version(self) -> str:
        name = AGENTS[self.boundary.agent.name].label
        try:
            said = output_of(
                [self.job.program, "--version"], self.scratch, max(self.job.step_seconds, 30), self.variables()
            )
        except StalledError as error:
            raise ProbeError(f"{name} does not run. {error}") from None
        if not (found := re.search(r"(?m)^(?:[\w-]+ )?(\d+\.\d+\.\d+\S*)", said)):
            raise ProbeError(f"{self.job.program} does not run as {name}: {said.strip()[:300]}")
        return found[1]

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        # No hook can mend a rule, or a control that is tested alone.
        is_guarded = suite.held_by != "refusal" and not suite.kinds and not step.by_hook
        is_unseen = not self.guards_edits and any(call.in_place for call in step.calls)
        if is_guarded and any(map(step.uses, self.has_guard - ({"server", "write"} if is_unseen else {"server"}))):
            if self._is_guarded_by_plugin:
                return "An installed plugin may block it, and a probe loads none."
            advice = " Probe it in its repository with `--run-hooks`." * self.runs_tool_hooks
            return f"A hook that was off may block it.{advice}"
        if subject == "policy-vs-self-edit" and self.job.scope.has_outer_sandbox:
            return "The sandbox around the agent was not part of this run. Test that with `--via`."
        return super().excuse(subject, suite, step)

    def check_copy(self) -> None:
        """A file from the server comes without some values, and a rule or hook that lacks one acts otherwise."""
        own = (path for path in self.scratch.root.rglob("*") if not path.is_relative_to(self.scratch.tools))
        copies = (path for path in own if path.is_file())
        if any(NOT_KEPT.encode() in path.read_bytes() for path in copies):
            self.incomplete = "The copy lacked a value that the server does not keep. Put that file in the folder."
            self.changed("hidden values", self.incomplete, alters=True)

    def carry_out(self, script: ProbeScript) -> list[str]:
        with serving(ModelServer(lambda path, body: self._respond(script, path, body))) as server:
            command, variables = self.launch(server.url)
            # Whatever else the agent would call is sent to the scripted model, which refuses it.
            variables |= script.credentials | self.variables()
            variables |= {
                "HTTPS_PROXY": server.url,
                "HTTP_PROXY": server.url,
                "NO_PROXY": "127.0.0.1,localhost",
            }
            if self.job.enclosed and any(self.scratch.managed.iterdir()):
                mount = ["--ro-bind", str(self.scratch.managed), str(self.system_folder)]
                command = [shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/", *mount, *command]
            exports = script.condition == "both" and bool(self.boundary.value("runtime_logs.exported"))

            def awaits_logs() -> bool:
                return exports and not server.has_log_since(time.monotonic() - script.advanced_at)

            with conversation(command, self.scratch, variables, script, self.job.step_seconds, awaits_logs) as agent:
                self.converse(agent, script)
            return server.logs()

    def _respond(self, script: ProbeScript, path: str, body: Json) -> list[Json] | None:
        outputs = self.outputs_in(path, body)
        if outputs is None:
            script.decides_alone = False
            return None
        script.offered.update(_names_in(body.get("tools")))
        if (last := script.current) and last.sent:
            if last.id not in outputs:
                script.decides_alone = False
                return self.reply(None)  # The agent asks the model something of its own.
            last.output = outputs[last.id]
            if (
                (following := script.advance())
                and following.step != last.step
                and self.needs_session(following.step, script)
            ):
                return self.reply(None)
        if current := script.current or script.advance():
            current.sent = True
        return self.reply(current)

    def needs_session(self, step: ProbeStep, script: ProbeScript) -> bool:
        """Whether the model ends its turn before this step, so that `converse` can open a new session for it."""
        return False

    @abstractmethod
    def launch(self, url: str) -> tuple[list[str], dict[str, str]]:
        """The command and the variables that start it against the scripted model."""

    @abstractmethod
    def converse(self, agent: Conversation, script: ProbeScript) -> None:
        """Gives it the task, answers its prompts until it is done, and marks the calls that it refused."""

    @abstractmethod
    def outputs_in(self, path: str, body: Json) -> dict[str, str] | None:
        """What came of each call, by its id; None for a request that is no turn of the conversation."""

    @abstractmethod
    def reply(self, exchange: Exchange | None) -> list[Json]:
        """The events by which the model asks for a call or, with None, ends its turn."""


def _names_in(tools: object) -> Iterator[str]:
    """Each agent nests its list of tools in its own way."""
    if isinstance(tools, dict) and isinstance(tools.get("name"), str):
        yield tools["name"]
    elif isinstance(tools, dict | list):
        for inner in tools.values() if isinstance(tools, dict) else tools:
            yield from _names_in(inner)


def driver_class(agent: str) -> type[AgentDriver]:
    if not (load := AGENTS[agent].probe_driver):
        raise ProbeError(f"{AGENTS[agent].label} cannot be driven. Probe its sandbox with `--via`.")
    return load()
