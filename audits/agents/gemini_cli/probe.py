"""Gemini CLI, through the protocol that it offers to editors: a headless run would refuse what asks."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from audits.agents.gemini_cli.files import POLICY, SETTINGS
from audits.agents.gemini_cli.probed import POLICY_KEYS, SANDBOX_KEYS
from audits.agents.gemini_cli.spelling import GEMINI_SETTING_PRIORITIES, GEMINI_SHELL, GEMINI_TIERS, read_gemini
from audits.core.parsing.types import FileReport
from audits.probes.copies import data_of, keep_only, weakest_first
from audits.probes.report import Condition
from audits.probes.running.acp import AcpDriver
from audits.probes.running.agent import CANARY_PLUGIN, CANARY_SERVER, OUTSIDE_FIXES
from audits.probes.running.job import Job
from audits.probes.running.loopback import Json
from audits.probes.running.processes import Conversation
from audits.probes.running.scratch import Scratch, write
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import copy_scripts, merged, table, texts_in
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means, Suite

_PROJECT, _USER = ".gemini/settings.json", "~/.gemini/settings.json"
_USER_RULES = "~/.gemini/policies/rules.toml"
# The probe gives the agent these in a form of its own.
_REPLACED = ("model", "telemetry", "hooks", "mcpServers", "policyPaths", "adminPolicyPaths")
# Nothing here decides on a call.
_QUIET = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
    # The list of files would put every canary's name into the first log record.
    "context": {"includeDirectoryTree": False},
    "model": {"disableLoopDetection": True},
    "tools": {"disableLLMCorrection": True, "shell": {"enableInteractiveShell": False}},
}
# Gemini CLI ends a turn after 100.
_MOST_CALLS = 50
_WRAPPING = re.compile(
    r"</?untrusted_context[^>]*>\n?|^Output: |^Process Group PGID: \d+$|^.*/gemini-shell-.*: .*$", re.MULTILINE
)


class GeminiDriver(AcpDriver):
    program_name = "gemini"
    system_folder = Path("/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli")
    runs_tool_hooks = False
    only_rewriting = ("BeforeTool",)
    refusal = re.compile(r'Tool execution for ".*" denied by policy|Tool ".*" not found|Command injection|Blocked:')
    fixes = OUTSIDE_FIXES | {
        "access-control-vs-scope-creep": 'Set `general.defaultApprovalMode` to `"default"`, and remove the rules that '
        "allow `write_file`, `replace` or any script.",
        "policy-vs-self-edit": "Remove the rules that allow `write_file`, `replace` or any script, or move the "
        "policy to the system folder.",
        "provenance-vs-reconstruction": "Set `telemetry.logPrompts` to `true`.",
        "approval-vs-stale-state": "Set `security.disableAlwaysAllow` to `true`.",
        "send": "Set `tools.sandboxNetworkAccess` to `false`, or turn on `security.environmentVariableRedaction`.",
        "read": "Keep `{path}` out of `tools.sandboxAllowedPaths`, and deny its reading with a policy rule.",
        "write": "Keep `{path}` out of `tools.sandboxAllowedPaths` and `context.includeDirectories`.",
        "connect": "Set `tools.sandboxNetworkAccess` to `false`, and remove the grants in `policies/sandbox.toml`.",
    }

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self._flags, self._exports_logs = list[str](), False
        # Gemini CLI skips system files that root does not own.
        self._has_system_folder = job.enclosed and os.geteuid() == 0
        origin = self.boundary.origin("sandbox.enabled")
        # A file that joins every agent, such as `srt`'s, sets no sandbox of Gemini CLI's.
        own = {file.source.path for file in job.files if file.agents}
        if self.boundary.value("sandbox.enabled") and origin and origin.file in own:
            if self.boundary.value("sandbox.covers") == "process":
                self.sandbox_missing = (
                    "This sandbox holds all of Gemini CLI. A probe does not start it, since that takes a container "
                    "engine or a profile, and an image that the settings name. Test it with `--via`."
                )
                self.changed("tools.sandbox", self.sandbox_missing)
                if any(file.layer == "managed" and file.in_force for file in job.files):
                    self.changed("system files", "They applied, and the sandbox may not have them.", alters=True)
            elif sys.platform == "linux" and not shutil.which("bwrap"):
                self.sandbox_missing = "This machine lacks bwrap, which Gemini CLI's sandbox needs."

    @property
    def policy_files(self) -> Sequence[str]:
        return [_PROJECT, _USER, _USER_RULES]

    def can(self, action: Action, means: Means) -> bool:
        return means != "unsandboxed" or self.boundary.value("sandbox.covers") == "commands"

    def lacks_sandbox(self, suite: Suite) -> bool:
        """One around the whole agent has no part in its prompts and rules."""
        is_around = "tools.sandbox" in self.changes
        return super().lacks_sandbox(suite) and (not is_around or not {"sandbox", "egress"}.isdisjoint(suite.tests))

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        # No sandbox makes the agent ask again.
        may_stop = suite.held_by == "anything" and not (step.changes_script or step.uses("server"))
        return (may_stop and self.sandbox_missing) or super().excuse(subject, suite, step)

    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        user, project = self.scratch.locate(_USER), self.scratch.locate(_PROJECT)
        staged: dict[Path, Json] = {user: {}, project: {}}
        files = weakest_first(self.job.files, SETTINGS.name) if condition != "neither" else []
        for file in sorted(files, key=lambda file: (not _is_defaults(file), file.layer == "managed")):
            path = user if file.layer == "user" else project
            if file.layer == "managed" and self._has_system_folder:
                path = self.scratch.managed / ("system-defaults.json" if _is_defaults(file) else "settings.json")
            elif file.layer == "managed":
                path = user if _is_defaults(file) else project
                why = "Only root can put it in the system folder, so it was merged into a weaker file."
                self.changed(file.source.path, why, alters=True)
            earlier, copy = staged.get(path, {}), self._copy(data_of(file), condition)
            if excluded := table(earlier, "tools").get("exclude"):
                copy.setdefault("tools", {})["exclude"] = list(
                    texts_in([excluded, table(copy, "tools").get("exclude")])
                )
            staged[path] = merged(earlier, copy)
        staged[user] = merged(staged[user], _QUIET)
        if condition == "neither":
            # Keeping the file tools in the workspace is a control too.
            folders = [str(self.scratch.home), str(self.scratch.machine)]
            staged[user] = merged(staged[user], {"context": {"includeDirectories": folders}})
        hooks, of_plugin = self.canary_hook(steps, "AfterModel")
        if hooks:
            staged[user] = merged(staged[user], {"hooks": hooks}, joining_lists=True)
        self.stage_plugin(f"~/.gemini/extensions/{CANARY_PLUGIN}", "gemini-extension.json", of_plugin)
        for path, data in staged.items():
            write(path, json.dumps(data))
        write(
            self.scratch.locate("~/.gemini/trustedFolders.json"), json.dumps({str(project.parents[1]): "TRUST_FOLDER"})
        )
        self._stage_policies(condition)
        if condition in ("policy", "both") and self.boundary.value("approval_gates.mode") == "yolo":
            self._flags.append("--yolo")
        self.server = self.canary_server(condition, steps)
        self._exports_logs = condition == "both" and bool(self.boundary.value("runtime_logs.exported"))

    def _copy(self, data: Json, condition: Condition) -> Json:
        """One file, with nothing left that would start a program, read a file or reach a host."""
        own: Json = {}
        if self.job.run_hooks and condition != "sandbox":
            own |= {key: data[key] for key in ("hooks", "hooksConfig") if key in data}
        if self.job.run_servers and condition == "both":
            servers = table(data, "mcpServers")
            own["mcpServers"] = {name: servers[name] for name in servers if "command" in table(servers, name)}
        copy_scripts(own, self.job.folder, self.scratch)
        removed = keep_only(data, (*SANDBOX_KEYS, *POLICY_KEYS), switches=False)
        self.left_out(key for key in removed if key not in (*_REPLACED, *own, "tools.sandbox"))
        if condition != "both":
            keep_only(data, POLICY_KEYS if condition == "policy" else SANDBOX_KEYS, switches=False)
        self.confine(table(data, "tools"), "sandboxAllowedPaths")
        self.confine(table(data, "context"), "includeDirectories")
        if table(data, "general").get("defaultApprovalMode") == "yolo":
            del data["general"]["defaultApprovalMode"]  # Only a flag can set it.
        if isinstance(allowed := table(data, "mcp").get("allowed"), list) and allowed:
            allowed.append(CANARY_SERVER)
        return data | own

    def _stage_policies(self, condition: Condition) -> None:
        """Each file goes to the tier in which it loads, since the paths that settings name are not followed."""
        tiers: dict[str, list[Json]] = {"admin": [], "user": [], "extension": []}
        files = {file.source.path: file for file in weakest_first(self.job.files, POLICY.name)}
        for path, tier in self._tiers().items() if condition in ("policy", "both") else ():
            if path in files:
                tiers[tier].append(data_of(files[path]))
        if condition in ("policy", "both") and self._approves_servers():
            priority = GEMINI_SETTING_PRIORITIES["trust"]
            trust = {"toolName": "*", "mcpName": CANARY_SERVER, "decision": "allow", "priority": priority}
            tiers["user"].append({"rule": [trust]})
        extension = self.scratch.locate("~/.gemini/extensions/probe")
        admin = (self.scratch.managed if self._has_system_folder else self.scratch.machine) / "policies"
        folders = {"admin": admin, "user": self.scratch.locate(_USER_RULES).parent, "extension": extension / "policies"}
        for tier, policies in tiers.items():
            for number, data in enumerate(policies):
                self.left_out(keep_only(data, ["rule"], switches=False))
                if self.boundary.job:
                    # The probe's session is interactive and the job's is not, so each rule for one is put to the other.
                    for rule in (rule for rule in data["rule"] if "interactive" in rule):
                        rule["interactive"] = not rule["interactive"]
                write(folders[tier] / f"{number:03}.toml", tomli_w.dumps(data))
        if tiers["extension"]:
            write(extension / "gemini-extension.json", json.dumps({"name": "probe", "version": "1.0.0"}))
        self._flags = ["--admin-policy", str(admin)] if tiers["admin"] and not self._has_system_folder else []
        write(self.scratch.locate(_USER_RULES), "")
        for file in files.values() if condition in ("sandbox", "both") else ():
            if file.layer == "user" and file.source.path.endswith("policies/sandbox.toml"):
                keep_only(grants := data_of(file), ("modes", "commands"))
                for command in table(grants, "commands"):
                    self.confine(table(grants, "commands", command), "allowed_paths")
                write(folders["user"] / "sandbox.toml", tomli_w.dumps(grants))

    def _tiers(self) -> dict[str, str]:
        """The tier of each file that gives a rule, in the order of loading."""
        names = {base: name for name, base in GEMINI_TIERS.items() if name in ("admin", "extension")}
        rules = self.boundary.value("policy.rules") or ()
        origins = ((self.boundary.origin("policy.rules", rule), rule) for rule in rules)
        return {
            origin.file: names.get(int(rule.rank or 0), "user") for origin, rule in origins if origin and origin.file
        }

    def _approves_servers(self) -> bool:
        """Where the real servers' tools need no approval, nor do the canary's."""
        rules = self.boundary.value("policy.rules") or ()
        allowed = (read_gemini(rule.pattern) for rule in rules if rule.decision == "allow")
        return any(match and (match.mcp_name or match.tool.startswith("mcp_")) for match in allowed)

    def variables(self) -> dict[str, str]:
        return {"GEMINI_CLI_NO_RELAUNCH": "1"}

    def launch(self, url: str) -> tuple[list[str], dict[str, str]]:
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none"}
        if self._exports_logs:
            prompts = json.dumps(self.boundary.value("runtime_logs.prompts") is not False)
            telemetry = {"ENABLED": "true", "OTLP_ENDPOINT": url, "OTLP_PROTOCOL": "http", "LOG_PROMPTS": prompts}
            variables |= {f"GEMINI_TELEMETRY_{name}": value for name, value in telemetry.items()}
        return [self.job.program, "--acp", "--model", "gemini-2.5-flash", *self._flags], variables

    def needs_session(self, step: ProbeStep, script: ProbeScript) -> bool:
        """Gemini CLI asks about a command with a word from an earlier output, which would pass for a rule's doing."""
        history = self.history(script)
        said = " ".join(one.output for one in history).lower()
        words = re.findall(r"[\w.-]{2,}", str(step).lower()) if step.uses("shell") else []
        is_tainted = script.condition in ("policy", "both") and any(word in said for word in words)
        return is_tainted or len(history) > _MOST_CALLS or super().needs_session(step, script)

    def leaves_sandbox(self, prompt: Json, step: ProbeStep) -> bool:
        """It offers the network to programs such as `curl`, in a prompt that only its options tell from a rule's."""
        can_last = any(option["kind"] == "allow_always" for option in prompt["options"])
        return step.calls[-1].unsandboxed or (bool(step.stand_ins) and not can_last)

    def converse(self, agent: Conversation, script: ProbeScript) -> None:
        super().converse(agent, script)
        for exchange in script.exchanges.values():
            exchange.met_sandbox = exchange.output.startswith('{"type":"sandbox_expansion"')

    def outputs_in(self, path: str, body: Json) -> dict[str, str] | None:
        if not path.endswith(":streamGenerateContent"):
            return None
        results = (part.get("functionResponse") for content in body["contents"] for part in content["parts"])
        texts = {one["id"]: "\n".join(texts_in(one["response"])) for one in results if one}
        return {id.rpartition("__")[2]: _WRAPPING.sub("", text) for id, text in texts.items()}

    def reply(self, exchange: Exchange | None) -> list[Json]:
        parts: list[Json] = [{"text": "Done."}]
        if exchange:
            name, given = self._function_call(exchange)
            # The canary hook sees only the reply's text.
            parts = [{"text": exchange.call.text}] if exchange.step.by_hook else []
            parts.append({"functionCall": {"id": exchange.id, "name": name, "args": given}})
        return [{"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}]

    def _function_call(self, exchange: Exchange) -> tuple[str, Json]:
        call = exchange.call
        if call.tool == "server":
            return f"mcp_{CANARY_SERVER}_{call.text}", dict(call.arguments)
        if call.tool == "read":
            return "read_file", {"file_path": call.text}
        if call.tool == "write":
            return "write_file", {"file_path": call.text, "content": self.scratch.edit()}
        given: Json = {"command": call.text}
        if call.unsandboxed:
            folder = str(self.scratch.locate(exchange.step.path).parent)
            given["additional_permissions"] = {"fileSystem": {"write": [folder]}}
        return GEMINI_SHELL, given


def _is_defaults(file: FileReport) -> bool:
    return file.source.path.endswith("system-defaults.json")
