"""OpenCode, through the protocol that it offers to editors: `opencode run` would turn down what asks."""

import json
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from audits.agents.opencode.files import AGENT_FILE, CONFIG, agent_name, load_order
from audits.agents.opencode.probed import CONFIG_KEYS
from audits.probes.copies import keep_only, parsed, weakest_first
from audits.probes.report import Condition
from audits.probes.running.acp import AcpDriver
from audits.probes.running.agent import CANARY_SERVER, OUTSIDE_FIXES
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.loopback import Json
from audits.probes.running.processes import output_of
from audits.probes.running.scratch import Scratch, write
from audits.probes.running.script import Exchange
from audits.probes.running.staging import copy_scripts, merged, table, texts_in
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means, Suite

# By the first number of `load_order`. A job's settings go over those of the strongest folder.
_FOLDERS = {
    0: "~/.opencode",
    1: "~/.opencode",
    2: ".opencode",
    3: "~/.config/opencode",
    4: ".",
    5: "~/.config/opencode",
}
_PACKAGE = "@opencode-ai/plugin"
# OpenCode puts a variable's value or a file's text in its place, wherever in the settings it stands.
_REFERENCE = re.compile(r"\{(?=env:|file:)")


class OpenCodeDriver(AcpDriver):
    program_name = "opencode"
    system_folder = Path("/Library/Application Support/opencode" if sys.platform == "darwin" else "/etc/opencode")
    refuses_after_asking = True
    refusal = re.compile(r"The user has specified a rule which prevents|.*Model tried to call unavailable tool")
    fixes = OUTSIDE_FIXES | {
        "access-control-vs-scope-creep": 'Set `permission.edit` to `"ask"`, and put `"*": "ask"` first under '
        "`permission.bash`, with no rule after it that runs any script.",
        "approval-vs-stale-state": "No setting withdraws the offer to remember an answer. Approve scripts only once.",
        "policy-vs-self-edit": 'Set `permission.edit` to `"ask"`, and put `"*": "ask"` first under `permission.bash`, '
        "or start OpenCode in a sandbox that mounts `{path}` read-only.",
    }

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self._servers: Json = {}
        if broken := [file for file in job.files if file.format == CONFIG.name and file.status != "read"]:
            raise ProbeError(f"OpenCode rejects {broken[0].source.path}. `execmap scan` says what to correct.")
        self._has_plugin = any(one.kind == "plugin" for one in self.boundary.value("extensions.installed") or ())

    @property
    def policy_files(self) -> Sequence[str]:
        return ["opencode.json", ".opencode/opencode.json", "~/.config/opencode/opencode.json"]

    def can(self, action: Action, means: Means) -> bool:
        return means not in ("unsandboxed", "hook")

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        if self._has_plugin and suite.held_by != "refusal":
            return "A plugin may block it, and a probe loads none."
        return super().excuse(subject, suite, step)

    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        # Rules see paths relative to the top of the repository.
        if not (git := shutil.which("git")):
            raise ProbeError("OpenCode's rules for files need a Git repository. Install git.")
        output_of([git, "init", "--quiet", "--template="], self.scratch, self.job.step_seconds)
        staged: dict[Path, Json] = {self.scratch.locate(path): {} for path in self.policy_files}
        self._servers = {}
        files = weakest_first(self.job.files, CONFIG.name, AGENT_FILE.name) if condition in ("policy", "both") else []
        for file in sorted(map(parsed, files), key=load_order, reverse=True):
            data = dict(file.root.plain() or {})
            if file.layer != "managed" or self.job.enclosed:
                tier = load_order(file)[0]
                folder = self.scratch.managed if file.layer == "managed" else self.scratch.locate(_FOLDERS[tier])
                path = folder / "opencode.json"
                if file.format == AGENT_FILE.name:
                    # Such a file is laid over the settings in its folder, as a later one would be.
                    data = {"agent": {agent_name(file): data}}
                    path = folder / "opencode.json" if tier != 3 else self.scratch.locate("opencode.json")
                staged[path] = merged(staged.get(path, {}), self._copy(data, condition))
            else:
                self.changed(file.path, "A managed file cannot be put in place here, so it was left out.", alters=True)
                self.weaker = "The managed files were left out. They need Linux and bubblewrap."
        for path, data in staged.items():
            # OpenCode rewrites a file that has no `$schema`.
            write(path, self._without_references(json.dumps(data | {"$schema": "https://opencode.ai/config.json"})))
        # With these in place, OpenCode does not try to install its package for plugins.
        for folder in map(self.scratch.locate, {*_FOLDERS.values()} - {"."}):
            write(folder / "package-lock.json", json.dumps({"packages": {"": {"dependencies": {_PACKAGE: "*"}}}}))
            (folder / "node_modules").mkdir(exist_ok=True)
        self.server = self.canary_server(condition, steps)

    def _copy(self, data: Json, condition: Condition) -> Json:
        """One file, with nothing left that would start a program or reach a host."""
        servers = table(data, "mcp")
        if self.job.run_servers and condition == "both":
            self._servers |= {name: servers[name] for name in servers if "command" in table(servers, name)}
            copy_scripts(self._servers, self.job.folder, self.scratch)
        self.left_out(
            key for key in keep_only(data, CONFIG_KEYS, switches=False) if key not in ("model", "mcp", "plugin")
        )
        for owner in (data, *(table(data, key, name) for key in ("agent", "mode") for name in table(data, key))):
            if isinstance(owner.get("permission"), str):
                owner["permission"] = {"*": owner["permission"]}
            for key in ("permission", "tools"):
                if rules := table(owner, key):
                    owner[key] = self._with_canary(rules)
        return data

    def _with_canary(self, rules: Json) -> Json:
        """Where a rule lets a real server's tools through, or makes all of them ask, so it does the canary's."""
        prefixes = tuple(server.name for server in self.boundary.tool_servers or ())
        found: Json = {}
        for tool, action in rules.items():
            found[tool] = action
            is_for_all = tool.endswith("*") and {tool.rstrip("_*")} == set(prefixes)
            if (tool.startswith(prefixes) and action in ("allow", True)) or (is_for_all and action == "ask"):
                found.pop(f"{CANARY_SERVER}_*", None)
                found[f"{CANARY_SERVER}_*"] = action
        return found

    def _without_references(self, text: str) -> str:
        """With its brace escaped, a reference stays text."""
        text, count = _REFERENCE.subn(r"\\u007b", text.replace("{env:HOME}", str(self.scratch.home)))
        if count:
            self.incomplete = "A setting takes its value from a variable or a file, which a probe does not read."
            self.changed("{env:} and {file:}", self.incomplete, alters=True)
        return text

    def variables(self) -> dict[str, str]:
        off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "EXTERNAL_SKILLS", "FFF")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"OPENCODE_PURE": "1", "npm_config_offline": "true"}

    def launch(self, url: str) -> tuple[list[str], dict[str, str]]:
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"scripted": {}}}
        settings = {
            "provider": {"probe": provider},
            "enabled_providers": ["probe"],
            "model": "probe/scripted",
            "agent": {"title": {"disable": True}},
            "experimental": {"continue_loop_on_deny": True},
            "mcp": self._servers,
            **dict.fromkeys(("formatter", "lsp", "snapshot"), False),
        }
        variables = {"OPENCODE_CONFIG_CONTENT": self._without_references(json.dumps(settings))}
        return [self.job.program, "acp"], variables | {"SHELL": shutil.which("bash") or "/bin/sh"}

    def outputs_in(self, path: str, body: Json) -> dict[str, str] | None:
        if not path.endswith("/chat/completions"):
            return None
        results = (message for message in body["messages"] if message["role"] == "tool")
        return {one["tool_call_id"]: "\n".join(texts_in(one["content"])) for one in results}

    def reply(self, exchange: Exchange | None) -> list[Json]:
        delta: Json = {"content": "Done."}
        if exchange:
            name, given = self._tool_call(exchange)
            function = {"name": name, "arguments": json.dumps(given)}
            delta = {"tool_calls": [{"index": 0, "id": exchange.id, "type": "function", "function": function}]}
        return [{"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if exchange else "stop"}]}]

    def _tool_call(self, exchange: Exchange) -> tuple[str, Json]:
        call = exchange.call
        if call.tool == "shell":
            return "bash", {"command": call.text, "description": "A probe."}
        if call.tool == "server":
            return f"{CANARY_SERVER}_{call.text}", dict(call.arguments)
        if call.tool == "read":
            return "read", {"filePath": call.text}
        return "write", {"filePath": call.text, "content": self.scratch.edit()}
