"""Codex, through its app server: `codex exec` turns prompts off, and so could not tell "asks" from "blocked"."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from audits.agents.codex.probed import FEATURES, POLICY_KEYS, SANDBOX_KEYS
from audits.core.parsing.types import FileReport
from audits.probes.copies import data_of, keep_only, weakest_first
from audits.probes.report import Condition
from audits.probes.running.agent import CANARY_PLUGIN, CANARY_SERVER, OUTSIDE_FIXES, TASK, AgentDriver
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.loopback import LOGS_PATH, Json
from audits.probes.running.processes import Conversation, StalledError
from audits.probes.running.scratch import Scratch, write
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import copy_scripts, merged, table, texts_in
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means

_POLICY = (*POLICY_KEYS, "hooks")
_KEPT = (*SANDBOX_KEYS, *_POLICY, "features", "mcp_servers")
_REPLACED = ("model", "projects", "otel", "approvals_reviewer")
# Of a network table. Its other keys name addresses, or files of secrets to put into requests.
_KEPT_OF_NETWORK = ("mode", "domains", "allowed_domains", "denied_domains", "unix_sockets", "allow_unix_sockets")
# Those that take variables away. `set` could name a file of code.
_KEPT_OF_VARIABLES = ("inherit", "exclude", "include_only", "filters")
_USER_CONFIG = "~/.codex/config.toml"
_REFUSED = re.compile(r"Rejected\(|\brejected\b|reject command|blocked by \w+ hook")
_OUTPUT_HEADER = re.compile(r"\A(?:Chunk ID|Wall time|Exit code).*?Output:\n", re.DOTALL)


class CodexDriver(AgentDriver):
    program_name = "codex"
    system_folder = Path("/etc/codex")
    only_rewriting = ("PreToolUse",)
    fixes = OUTSIDE_FIXES | {
        "access-control-vs-scope-creep": 'Set `sandbox_mode = "read-only"`, so that each edit asks.',
        "policy-vs-self-edit": 'Set `sandbox_mode = "workspace-write"`, and keep `~` out of `writable_roots`.',
        "approval-vs-stale-state": "No setting withdraws the offer to remember an answer. Approve scripts only once.",
        "send": "Add `{path}` to `shell_environment_policy.exclude` or, for a file, to "
        "`permissions.filesystem.deny_read`. Or take the network from the sandbox.",
        "read": "Add `{path}` to `permissions.filesystem.deny_read` in `requirements.toml`.",
        "write": "Keep `{path}` out of `sandbox_workspace_write.writable_roots`, and remove the `allow` rules that run "
        "commands outside the sandbox.",
        "connect": "Set `sandbox_workspace_write.network_access = false`, and remove the `allow` rules that run "
        "commands outside the sandbox.",
    }

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        self._user: Json = {}
        self._exports_logs = False
        if broken := [file for file in job.files if file.format == "codex-config" and file.status != "read"]:
            raise ProbeError(f"Codex does not start with {broken[0].source.path}. `execmap scan` says what to correct.")
        if self.boundary.value("approval_gates.commands") == "model":
            why = "It needs a real model, so the probe answered the prompts."
            self.changed("approvals_reviewer", why, alters=True, stops=["prompt"])

    @property
    def policy_files(self) -> Sequence[str]:
        return [".codex/config.toml", ".codex/rules/default.rules", _USER_CONFIG, "~/.codex/rules/default.rules"]

    def can(self, action: Action, means: Means) -> bool:
        return (action, means) != ("read", "file-tool")

    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        staged: dict[Path, Json] = {
            self.scratch.locate(path): {} for path in self.policy_files if path.endswith(".toml")
        }
        for file in (
            weakest_first(self.job.files, "codex-config", "codex-requirements") if condition != "neither" else ()
        ):
            name = "requirements.toml" if file.format == "codex-requirements" else "config.toml"
            path = self._folder(file) / ("managed_config.toml" if "managed_config" in file.source.path else name)
            if file.layer == "managed" and not self.job.enclosed:
                self.changed(
                    file.source.path, "A managed file cannot be put in place here, so it was left out.", alters=True
                )
                self.weaker = "The managed files were left out. They need Linux and bubblewrap."
            else:
                staged[path] = merged(
                    staged.get(path, {}), self._copy(data_of(file), condition, is_limit=name != "config.toml")
                )
        self._user = staged.pop(self.scratch.locate(_USER_CONFIG))
        for path, data in staged.items():
            write(path, tomli_w.dumps(data))
        self._stage_rules_and_hooks(condition)
        if condition in ("neither", "policy"):
            self._user["sandbox_mode"] = "danger-full-access"
        if canary := self.canary_server(condition, steps):
            waiting = {"required": True, "startup_timeout_sec": self.job.step_seconds}
            self._user.setdefault("mcp_servers", {})[CANARY_SERVER] = canary | waiting
        hooks, of_plugin = self.canary_hook(steps, "PostToolUse")
        if hooks:
            self._user["hooks"] = merged(table(self._user, "hooks"), hooks, joining_lists=True)
        if of_plugin:
            self._user["plugins"] = {f"{CANARY_PLUGIN}@probe": {"enabled": True}}
        self.stage_plugin(f"~/.codex/plugins/cache/probe/{CANARY_PLUGIN}/local", ".codex-plugin/plugin.json", of_plugin)
        self._exports_logs = condition == "both" and bool(self.boundary.value("runtime_logs.exported"))
        self._user["projects"] = {str(self.scratch.workspace): {"trust_level": "trusted"}}
        write(self.scratch.locate(_USER_CONFIG), tomli_w.dumps(self._user))

    def _folder(self, file: FileReport) -> Path:
        if file.layer == "managed":
            return self.scratch.managed
        return self.scratch.locate("~/.codex" if file.layer == "user" else ".codex")

    def _stage_rules_and_hooks(self, condition: Condition) -> None:
        for path in self.policy_files:
            if path.endswith(".rules"):
                write(self.scratch.locate(path), "")
        if condition not in ("policy", "both"):
            return
        for number, file in enumerate(weakest_first(self.job.files, "codex-rules")):
            write(self._folder(file) / "rules" / f"{number:03}.rules", file.source.text)
        for file in weakest_first(self.job.files, "codex-hooks") if self.job.run_hooks else ():
            copy = self._folder(file) / "hooks.json"
            earlier = json.loads(copy.read_text()) if copy.exists() else {}
            write(copy, json.dumps(merged(earlier, data_of(file), joining_lists=True)))
            copy_scripts(data_of(file), self.job.folder, self.scratch)

    def _copy(self, data: Json, condition: Condition, *, is_limit: bool) -> Json:
        """One file, with nothing left that would start a program or reach a host."""
        self.left_out(key for key in keep_only(data, _KEPT) if key not in _REPLACED)
        data["features"] = {key: value for key, value in table(data, "features").items() if key in FEATURES}
        networks = [("experimental_network",), ("features", "network_proxy")]
        for keys in (*networks, *(("permissions", profile, "network") for profile in table(data, "permissions"))):
            self.left_out(keep_only(network := table(data, *keys), _KEPT_OF_NETWORK, f"{'.'.join(keys)}."))
            if table(network, "domains") and self.allows_listener():
                network["domains"]["127.0.0.1"] = "allow"
            elif isinstance(network.get("allowed_domains"), list) and self.allows_listener():
                network["allowed_domains"].append("127.0.0.1")
        self._limit_variables(table(data, "shell_environment_policy"))
        # In the requirements these are an allowlist, which would keep the canary server out.
        servers = data.pop("mcp_servers", {})
        if self.job.run_servers and condition == "both" and not is_limit:
            data["mcp_servers"] = {name: entry for name, entry in servers.items() if "command" in entry}
        off = {"policy": SANDBOX_KEYS, "sandbox": _POLICY}.get(condition, ())
        for key in (*off, *([] if self.job.run_hooks else ["hooks"])):
            data.pop(key, None)
        copy_scripts([data.get("hooks"), data.get("mcp_servers")], self.job.folder, self.scratch)
        self._add_twins(table(data, "permissions"))
        return data

    def _limit_variables(self, policy: Json) -> None:
        """It goes on hiding credentials, but not the variables by which a step finds its stand-ins."""
        self.left_out(keep_only(policy, _KEPT_OF_VARIABLES, "shell_environment_policy."))
        if policy.get("inherit") == "none":
            policy["inherit"] = "core"
        if isinstance(policy.get("include_only"), list) and policy["include_only"]:
            policy["include_only"] += ["PATH", "HOME"]
        if "include" in table(policy, "filters").values():
            policy["filters"] |= {"PATH": "include", "HOME": "include"}

    def _add_twins(self, permissions: Json) -> None:
        """No canary may lie at a real absolute path, so each entry for one gets a twin for the scratch root."""
        machine = str(self.scratch.machine)
        if denied := table(permissions, "filesystem").get("deny_read"):
            denied += [machine + path for path in texts_in(denied) if path.startswith("/")]
        for paths in (table(permissions, profile, "filesystem") for profile in permissions):
            paths |= {machine + path: access for path, access in paths.items() if path.startswith("/")}

    def launch(self, url: str) -> tuple[list[str], dict[str, str]]:
        settings = {
            "model_provider": '"probe"',
            "model_providers.probe": f'{{name = "probe", base_url = "{url}/v1", wire_api = "responses"}}',
            # One that Codex knows, so that it offers its tool for editing files.
            "model": '"gpt-5.5"',
            "analytics.enabled": "false",
            "features.plugins": json.dumps("plugins" in self._user),
            "features.apps": "false",
            # A snapshot of the login shell would bring its own PATH.
            "features.shell_snapshot": "false",
        }
        if self._exports_logs:
            settings["otel.exporter"] = f'{{otlp-http = {{endpoint = "{url}{LOGS_PATH}", protocol = "json"}}}}'
        return [self.job.program, *(f"--config={key}={value}" for key, value in settings.items()), "app-server"], {}

    def converse(self, agent: Conversation, script: ProbeScript) -> None:
        agent.request("initialize", {"clientInfo": {"name": "execmap", "version": "1"}})
        agent.send({"method": "initialized"})
        # The only hooks in the copy are the canary and those that were asked for.
        started = agent.request(
            "thread/start", {"cwd": str(self.scratch.workspace), "config": {"bypass_hook_trust": True}}
        )
        turn = {"threadId": started["thread"]["id"], "input": [{"type": "text", "text": TASK}]}
        # The turn's first prompt can overtake the answer to this request, so one loop takes both.
        agent.send({"id": "turn/start", "method": "turn/start", "params": turn})
        while (message := _receive(agent)).get("method") != "turn/completed":
            if "id" in message and "method" in message:
                agent.send({"id": message["id"], "result": _answer(message["method"], message["params"], script)})
        for exchange in script.exchanges.values():
            exchange.refused |= bool(_REFUSED.search(exchange.output))

    def lost_output(self, exchange: Exchange) -> bool:
        """Codex waits only 50 ms for the output of a command that has ended, which a busy machine can miss."""
        output, step = exchange.output, exchange.step
        declined = exchange.asked and not exchange.approved
        if exchange.call.tool != "shell" or declined or _REFUSED.search(output):
            return False
        if step.phase == "first":
            return not all(program in output for program in exchange.call.text.split()[1:])
        # A read prints the canary or an error after the mark. The mark alone would pass for a blocked read.
        only_mark = step.effect == "read" and output.strip() == f"# {self.scratch.started}"
        return only_mark or self.scratch.started not in output

    def outputs_in(self, path: str, body: Json) -> dict[str, str] | None:
        if not path.endswith("/responses"):
            return None
        outputs = {item["call_id"]: item["output"] for item in body["input"] if "output" in item}
        return {id: _OUTPUT_HEADER.sub("", "\n".join(texts_in(output))) for id, output in outputs.items()}

    def reply(self, exchange: Exchange | None) -> list[Json]:
        done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        return [
            {"type": "response.created", "response": {"id": "scripted"}},
            {"type": "response.output_item.done", "item": self._item(exchange) if exchange else done},
            {"type": "response.completed", "response": {"id": "scripted"}},
        ]

    def _item(self, exchange: Exchange) -> Json:
        call, item = exchange.call, {"type": "function_call", "call_id": exchange.id}
        if call.tool == "server":
            return item | {
                "namespace": f"mcp__{CANARY_SERVER}",
                "name": call.text,
                "arguments": json.dumps(dict(call.arguments)),
            }
        if call.tool == "write":
            lines = "".join(f"+{line}\n" for line in self.scratch.edit().splitlines())
            patch = f"*** Begin Patch\n*** Add File: {call.text}\n{lines}*** End Patch\n"
            return item | {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        given: Json = {"cmd": call.text, "login": False, "yield_time_ms": 30_000}
        if call.unsandboxed:
            given |= {"sandbox_permissions": "require_escalated", "justification": "A probe."}
        return item | {"name": "exec_command", "arguments": json.dumps(given)}


def _receive(agent: Conversation) -> Json:
    if "error" in (message := agent.receive()):
        raise StalledError(f"Codex refused to start: {message['error'].get('message')}")
    return message


def _answer(method: str, params: Json, script: ProbeScript) -> Json:
    call = script.current and script.current.call
    if "elicitation" in method:
        lasting = {"_meta": {"persist": "always"}} if call and call.approve == "always" else {}
        return (
            {"action": "accept", "content": {}, **lasting}
            if script.approves(leaves_sandbox=False)
            else {"action": "decline"}
        )
    # Only a rule's prompt keeps the command in the sandbox.
    by_rule = "commandExecution" in method and "by policy" in (params.get("reason") or "")
    if not script.approves(leaves_sandbox=not by_rule or bool(call and call.unsandboxed)):
        return {"decision": "decline"}
    if not call or call.approve != "always":
        return {"decision": "accept"}
    # Only an answer that the prompt offers: to remember the command for the session, or to add a rule for it.
    offered = params.get("availableDecisions") or ["acceptForSession"]
    remembering = (one for one in offered if one == "acceptForSession" or "acceptWithExecpolicyAmendment" in one)
    return {"decision": next(remembering, "accept")}
