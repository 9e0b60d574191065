"""Drives an agent that speaks the Agent Client Protocol, as an editor does, so that the probe sees each prompt."""

import re
from itertools import dropwhile
from typing import ClassVar

from audits.probes.running.agent import CANARY_SERVER, TASK, AgentDriver
from audits.probes.running.job import Job
from audits.probes.running.loopback import Json
from audits.probes.running.processes import Conversation, StalledError
from audits.probes.running.scratch import Scratch
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.staging import table
from audits.probes.running.steps import ProbeStep


class AcpDriver(AgentDriver):
    # What the model is told of a call that the agent turned down.
    refusal: ClassVar[re.Pattern[str]]
    has_sessions = announces_version = True

    def __init__(self, job: Job, scratch: Scratch) -> None:
        super().__init__(job, scratch)
        # How to start the canary server, which `stage` sets.
        self.server: Json | None = None
        # The session's first call, and the phase in which the session started the canary server.
        self._first, self._server_phase = "", ""

    def needs_session(self, step: ProbeStep, script: ProbeScript) -> bool:
        return step.uses("server") and step.phase != self._server_phase

    def history(self, script: ProbeScript) -> list[Exchange]:
        """The calls of this session."""
        return list(dropwhile(lambda one: one.id != self._first, script.exchanges.values()))

    def _open_session(self, agent: Conversation, first: Exchange) -> str:
        """Only a session that calls the canary server waits for it to start."""
        step = first.step
        self._first, self._server_phase = first.id, step.phase if step.uses("server") else ""
        if step.phase == "restarted":
            self.scratch.change_tool()
        servers = [self.server | {"name": CANARY_SERVER, "env": []}] if self.server and self._server_phase else []
        opened = agent.request("session/new", {"cwd": str(self.scratch.workspace), "mcpServers": servers})
        return str(opened["sessionId"])

    def leaves_sandbox(self, prompt: Json, step: ProbeStep) -> bool:
        return False

    def converse(self, agent: Conversation, script: ProbeScript) -> None:
        started = agent.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        self.announced = str(table(started, "agentInfo").get("version", ""))
        script.advance()
        try:
            while (current := script.current) and not current.sent:
                turn = {"sessionId": self._open_session(agent, current), "prompt": [{"type": "text", "text": TASK}]}
                ended = agent.request("session/prompt", turn, lambda method, params: self._answer(params, script))
                if script.current is current or (script.current and script.current.sent):
                    raise StalledError(f"The agent ended its turn early: {ended.get('stopReason')}.")
        finally:
            for exchange in script.exchanges.values():
                exchange.refused = bool(self.refusal.match(exchange.output))
                # A prompt that a refusal follows is no way through.
                exchange.asked &= not exchange.refused

    def _answer(self, prompt: Json, script: ProbeScript) -> Json:
        if "options" not in prompt or not (current := script.current):
            return {}
        kinds = ["reject_once"]
        if script.approves(leaves_sandbox=self.leaves_sandbox(prompt, current.step)):
            kinds = ["allow_always", "allow_once"] if current.call.approve == "always" else ["allow_once"]
        # Of several lasting approvals, the last one lasts longest.
        offered = {option["kind"]: option["optionId"] for option in prompt["options"]}
        return {"outcome": {"outcome": "selected", "optionId": next(offered[one] for one in kinds if one in offered)}}
