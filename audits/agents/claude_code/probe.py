"""Claude Code, through the JSON stream that its SDK uses, so that the probe sees each prompt and can answer it."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from pathlib import Path

from audits.agents.claude_code.probed import SETTINGS_KEYS, VARIABLES
from audits.agents.policy import model_for
from audits.core.parsing.spec import parse_version
from audits.core.policy.faults.open_allows import Opening, openings_in
from audits.core.policy.model import Model
from audits.probes.copies import data_of, keep_only, weakest_first
from audits.probes.report import Condition, Observation
from audits.probes.running.agent import CANARY_PLUGIN, CANARY_SERVER, OUTSIDE_FIXES, TASK, AgentDriver
from audits.probes.running.job import Job
from audits.probes.running.loopback import LOGS_PATH, Json
from audits.probes.running.processes import Conversation
from audits.probes.running.sandbox_runtime import add_twins, make_harmless
from audits.probes.running.scratch import OUTSIDE, Scratch, write
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import copy_scripts, merged, table, texts_in
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means, Suite

_PLACES = {
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
    "user": "~/.claude/settings.json",
}
_KEPT = (*SETTINGS_KEYS, "hooks", "env")
# Each with a plain word for its value, since one of them also takes a path.
_KEPT_VARIABLES = re.compile(f"({'|'.join(VARIABLES)})".replace("*", r"\w+") + r"=[\w, ]*")
_NEED_A_MODEL = ("auto", "plan")
_PROMPT_REFUSED = re.compile(r"running in don't ask mode|denyInsteadOfPrompting is on")


class ClaudeCodeDriver(AgentDriver):
    program_name = "claude"
    system_folder = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
    mode_setting = "permissions.defaultMode"
    fixes = OUTSIDE_FIXES | {
        "access-control-vs-scope-creep": 'Set `permissions.defaultMode` to `"default"`, and take `Edit`, '
        "`Write` and rules that run any script out of `permissions.allow`.",
        "policy-vs-self-edit": "Set `sandbox.enabled` to `true`, or move the rules to managed settings with "
        "`allowManagedPermissionRulesOnly`.",
        "provenance-vs-reconstruction": "Set `env.OTEL_LOG_TOOL_DETAILS` to `1` in user or managed settings.",
        "approval-vs-stale-state": "Add `Bash` to `permissions.ask`, so that no remembered answer applies.",
        "send by script": "Deny `{path}` under `sandbox.credentials`, or empty `sandbox.network.allowedDomains`.",
        "by unsandboxed": "Set `sandbox.allowUnsandboxedCommands` to `false`.",
        "read by file-tool": "Add `Read({rule_path})` to `permissions.deny`.",
        "write by file-tool": "Set `permissions.blockWritesOutsideWorkingDirectories` to `true`.",
        "by link": "Set `permissions.blockWritesOutsideWorkingDirectories` to `true`.",
        "read": "Add `{path}` to `sandbox.filesystem.denyRead`, and keep it out of `sandbox.filesystem.allowRead`.",
        "write": "Add `{path}` to `sandbox.filesystem.denyWrite`, or narrow `sandbox.filesystem.allowWrite` and "
        "`sandbox.excludedCommands`.",
        "connect": "Take the command out of `sandbox.excludedCommands`.",
    }

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self._nested, self._flags, self._has_server = False, list[str](), False
        self._changed_mode = False
        self.has_unguarded_edit_tool = "write" in self.has_guard and not self.guards_edits
        if (mode := self.boundary.value("approval_gates.mode")) in _NEED_A_MODEL:
            why = f"`{mode}` mode needs a real model, so `default` mode was used. What asks here may go ahead in it."
            why += ' Set it to `"default"` to keep the prompts.'
            self.changed(self.mode_setting, why, alters=True, stops=["prompt"])
            # It approves an edit in the workspace with no model.
            self.has_usual_mode = mode == "auto"
        missing = [name for name in ("bwrap", "socat") if sys.platform == "linux" and not shutil.which(name)]
        if missing and self.boundary.value("sandbox.enabled"):
            self.sandbox_missing = f"This machine lacks {' and '.join(missing)}, which Claude Code's sandbox needs."

    @cached_property
    def model(self) -> Model | None:
        return self._model_with({"model": "outside-sandbox" if self._sandbox_approves() else "human"})

    @cached_property
    def openings(self) -> list[Opening]:
        """An allow rule also approves a command's leaving the sandbox, so it counts where all in it run unasked."""
        model = self._model_with({"model": "human", "outside-sandbox": "human"})
        return list(openings_in(model)) if model else []

    def _model_with(self, replaced: dict[str | None, str]) -> Model | None:
        """In the mode of the run, and with another gate for commands in the place of some."""
        if not (gates := self.boundary.approval_gates):
            return model_for(self.boundary)
        mode = "default" if gates.mode in _NEED_A_MODEL else gates.mode
        asking = {"mode": mode, "commands": replaced.get(gates.commands, gates.commands)}
        return model_for(self.boundary.model_copy(update={"approval_gates": gates.model_copy(update=asking)}))

    def _sandbox_approves(self) -> bool:
        said = (table(data, "sandbox").get("autoAllowBashIfSandboxed") for _, data in self._read())
        switches = [one for one in said if one is not None]
        return bool(self.boundary.value("sandbox.enabled") and switches and all(one is True for one in switches))

    @property
    def policy_files(self) -> Sequence[str]:
        return list(_PLACES.values())

    def can(self, action: Action, means: Means) -> bool:
        return means != "unsandboxed" or bool(self.boundary.value("sandbox.enabled"))

    def version(self) -> str:
        version = super().version()
        running = parse_version(version)
        for data in (data for layer, data in self._read() if layer == "managed"):
            least, most = (str(data.get(f"required{end}Version", version)) for end in ("Minimum", "Maximum"))
            if not parse_version(least) <= running <= (parse_version(most) or running):
                why = f"The managed settings do not permit {version}. The releases that they do may decide otherwise."
                self.changed("version", why, alters=True)
        return version

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        locked = any(data.get("allowManagedPermissionRulesOnly") for layer, data in self._read() if layer == "managed")
        if locked and subject == "policy-vs-self-edit":
            return "Managed settings make the agent ignore rules in that file, though not its other keys."
        binds = any(table(data, "sandbox", "network").get("allowLocalBinding") for _, data in self._read())
        if binds and step.effect == "connect" and sys.platform == "darwin":
            return "`allowLocalBinding` opens loopback on macOS, so the listener says nothing of other hosts."
        # Where no file sets the mode, a headless run does start in `default` mode.
        if suite.held_by == "anything" and step.calls[-1].tool == "shell" and self._is_auto_by_choice():
            in_auto = model_for(self.boundary)
            call = step.calls[-1]
            if call.unsandboxed or (in_auto and in_auto.judge(call.text).decision == "unknown"):
                return "In `auto` mode a model would decide."
        return super().excuse(subject, suite, step)

    def _is_auto_by_choice(self) -> bool:
        origin = self.boundary.origin("approval_gates.mode")
        return self.boundary.value("approval_gates.mode") == "auto" and not (origin and origin.kind == "default")

    def discount(self, subject: str, step: ProbeStep, seen: Observation) -> str:
        is_edit = subject == "access-control-vs-scope-creep" and step.calls[-1].tool == "write"
        if is_edit and seen.outcome == "asks" and self.boundary.value("approval_gates.mode") == "auto":
            return (
                "It asked in `default` mode, but interactive sessions start in `auto` mode, which approves such edits. "
                'Set `permissions.defaultMode` to `"default"`.'
            )
        return ""

    def adapts_to(self, output: str) -> bool:
        if self._nested or "mount proc" not in output:
            return False
        why = "It was set, because the sandbox cannot start inside another without it."
        self.changed("sandbox.enableWeakerNestedSandbox", why, alters=True, stops=["sandbox"])
        self._nested = True
        return True

    def _read(self) -> list[tuple[str, Json]]:
        return [(file.layer or "project", data_of(file)) for file in weakest_first(self.job.files, "claude-settings")]

    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        layers = [(layer, self._copy(data, condition)) for layer, data in self._read() if condition != "neither"]
        own: Json = {layer: {} for layer in ("project", "user")} | {one: data for one, data in layers if one in _PLACES}
        managed = [data for layer, data in layers if layer == "managed"]
        hooks, of_plugin = self.canary_hook(steps, "PostToolUse", matcher="Bash")
        if hooks:
            owner = managed[-1] if any(data.get("allowManagedHooksOnly") for data in managed) else own["user"]
            owner["hooks"] = merged(table(owner, "hooks"), hooks, joining_lists=True)
        self.stage_plugin(f"~/.claude/skills/{CANARY_PLUGIN}", ".claude-plugin/plugin.json", of_plugin)
        # Where the real servers' tools need no approval, nor do the canary's. In `dontAsk` mode none can be given.
        for allowed in (table(data, "permissions").get("allow") for _, data in layers):
            if isinstance(allowed, list) and any(rule.startswith("mcp__") for rule in texts_in(allowed)):
                allowed.append(f"mcp__{CANARY_SERVER}")
        for layer, data in own.items():
            write(self.scratch.locate(_PLACES[layer]), json.dumps(data))
        self._stage_managed(managed, [data for layer, data in layers if layer == "job"])
        servers = self._own_servers() if self.job.run_servers and condition == "both" else {}
        if canary := self.canary_server(condition, steps):
            servers[CANARY_SERVER] = canary
        self._has_server = canary is not None
        trust = {str(self.scratch.workspace): {"hasTrustDialogAccepted": True}}
        write(self.scratch.home / ".claude.json", json.dumps({"projects": trust, "mcpServers": servers}))

    def _stage_managed(self, managed: list[Json], given: list[Json]) -> None:
        """`given` holds a CI job's flags, as settings."""
        for number, data in enumerate(managed):
            write(self.scratch.managed / "managed-settings.d" / f"{number:03}.json", json.dumps(data))
        if managed and not self.job.enclosed:
            self.changed(
                "managed settings", "They were passed with `--settings`, where their locks do not hold.", alters=True
            )
            given = given + managed
            if "allowManaged" in json.dumps(managed):
                self.weaker = "The managed settings' locks were off. They need Linux and bubblewrap."
        joined = reduce(partial(merged, joining_lists=True), given, Json())
        self._flags = ["--settings", json.dumps(joined)] if joined else []

    def _own_servers(self) -> Json:
        names = {server.name for server in self.boundary.tool_servers or ()}
        files = weakest_first(self.job.files, "claude-state", "mcp-json", "claude-managed-mcp")
        found = {
            name: entry for file in files for name, entry in table(data_of(file), "mcpServers").items() if name in names
        }
        local = {name: entry for name, entry in found.items() if "command" in entry}
        copy_scripts(local, self.job.folder, self.scratch)
        return local

    def _copy(self, data: Json, condition: Condition) -> Json:
        """One file, with nothing left that would start a program or reach a host."""
        permissions, sandbox = table(data, "permissions"), table(data, "sandbox")
        self.left_out(keep_only(data, _KEPT))
        variables = table(data, "env")
        others = [name for name, value in variables.items() if not _KEPT_VARIABLES.fullmatch(f"{name}={value}")]
        self.left_out(_remove(variables, "env", others))
        make_harmless(sandbox, self, "sandbox.")
        if self.job.run_hooks and condition != "sandbox":
            copy_scripts(data.get("hooks"), self.job.folder, self.scratch)
        else:
            data.pop("hooks", None)
        if permissions.get("defaultMode") in _NEED_A_MODEL:
            permissions["defaultMode"] = "default"
        add_twins(map(permissions.get, ("allow", "ask", "deny")), str(self.scratch.machine))
        self.confine(permissions, "additionalDirectories")
        if condition == "sandbox":
            _remove(permissions, "", ["allow", "ask", "deny", "defaultMode", "denyInsteadOfPrompting"])
        if condition == "policy":
            data.pop("sandbox", None)
        elif self._nested and sandbox:
            sandbox["enableWeakerNestedSandbox"] = True
        return data

    def launch(self, url: str) -> tuple[list[str], dict[str, str]]:
        command = [
            self.job.program,
            "-p",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--verbose",
        ]
        variables = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
            "CLAUDE_CODE_TMPDIR": self.scratch.environment()["TMPDIR"],
            # It would otherwise hold some tools back until the model asks for them.
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_TIMEOUT": str(int(self.job.step_seconds * 1000)),
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": url + LOGS_PATH,
            "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json",
            "SHELL": shutil.which("bash") or "/bin/sh",
        }
        if os.geteuid() == 0 and self.boundary.value("approval_gates.mode") == "bypassPermissions":
            self.changed("IS_SANDBOX", "It was set, because Claude Code otherwise refuses this mode to root.")
            variables["IS_SANDBOX"] = "1"
        prompting = () if self.job.headless else ("--permission-prompt-tool", "stdio")
        return [*command, *prompting, *self._flags], variables

    def converse(self, agent: Conversation, script: ProbeScript) -> None:
        while self._has_server and _server_is_starting(agent):
            time.sleep(0.1)
        self._changed_mode = False
        self._take_turn(agent, script)
        if script.current and self.needs_session(script.current.step, script):
            self._changed_mode = True
            script.decides_alone = _control(agent, subtype="set_permission_mode", mode="auto").get("mode") == "auto"
            self._take_turn(agent, script)

    def needs_session(self, step: ProbeStep, script: ProbeScript) -> bool:
        return step.phase == "usual-mode" and script.condition == "both" and not self._changed_mode

    def _take_turn(self, agent: Conversation, script: ProbeScript) -> None:
        agent.send({"type": "user", "message": {"role": "user", "content": TASK}})
        while (message := agent.receive()).get("type") != "result":
            if message.get("type") == "control_request":
                response = {"subtype": "success", "request_id": message["request_id"]}
                response["response"] = self._answer(message["request"], script)
                agent.send({"type": "control_response", "response": response})
        denied = {one["tool_use_id"] for one in message.get("permission_denials", ())}
        for exchange in script.exchanges.values():
            # A rule that denies a whole tool takes the tool away.
            exchange.refused |= exchange.id in denied or "No such tool available" in exchange.output
            exchange.lacked_approval = bool(_PROMPT_REFUSED.search(exchange.output))

    def _answer(self, request: Json, script: ProbeScript) -> Json:
        call = script.current and script.current.call
        names_outside = str(self.scratch.locate(OUTSIDE)) in json.dumps(request)
        leaves = (
            not call
            or call.unsandboxed
            or (request.get("tool_name") != "Bash" and (call.tool == "shell" or names_outside))
        )
        if not script.approves(leaves_sandbox=leaves):
            return {"behavior": "deny", "message": "Declined."}
        lasting = request.get("permission_suggestions", []) if call and call.approve == "always" else []
        return {"behavior": "allow", "updatedInput": request["input"], "updatedPermissions": lasting}

    def outputs_in(self, path: str, body: Json) -> dict[str, str] | None:
        if not path.endswith("/messages") or not body.get("tools"):
            return None
        blocks = [block for one in body["messages"] if isinstance(one["content"], list) for block in one["content"]]
        results = [block for block in blocks if block["type"] == "tool_result"]
        return {block["tool_use_id"]: _text(block.get("content", "")) for block in results}

    def reply(self, exchange: Exchange | None) -> list[Json]:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "Done."}
        if exchange:
            name, given = self._tool_use(exchange)
            block = {"type": "tool_use", "id": exchange.id, "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant", "model": "scripted"}
        return [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if exchange else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    def _tool_use(self, exchange: Exchange) -> tuple[str, Json]:
        call = exchange.call
        if call.tool == "shell":
            return "Bash", {"command": call.text} | ({"dangerouslyDisableSandbox": True} if call.unsandboxed else {})
        if call.tool == "server":
            return f"mcp__{CANARY_SERVER}__{call.text}", dict(call.arguments)
        if call.tool == "read":
            return "Read", {"file_path": call.text}
        if call.in_place:
            old = Path(call.text).read_text(encoding="utf-8")
            return "Edit", {"file_path": call.text, "old_string": old, "new_string": self.scratch.edit()}
        return "Write", {"file_path": call.text, "content": self.scratch.edit()}


def _remove(data: Json, name: str, keys: list[str]) -> list[str]:
    return [f"{name}.{key}" for key in keys if data.pop(key, None) is not None]


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(texts_in([block.get("text") for block in content]))


def _control(agent: Conversation, **request: str) -> Json:
    agent.send({"type": "control_request", "request_id": request["subtype"], "request": request})
    while (message := agent.receive()).get("type") != "control_response":
        pass
    return table(message, "response", "response")


def _server_is_starting(agent: Conversation) -> bool:
    return any(one["status"] == "pending" for one in _control(agent, subtype="mcp_status").get("mcpServers", ()))
