"""Which suites a probe can run for a boundary, and what each run can and cannot speak for."""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from audits.agents.policy import model_for
from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.presence import presences
from audits.core.assessment.wording import listing
from audits.core.boundary import Boundary
from audits.core.boundary.base import Item
from audits.core.boundary.items import Credential
from audits.core.catalog import Catalog
from audits.probes.suites import Suite, suites

_WRAPPER_PROVIDES = {"os-sandbox", "sandbox-network-filter"}
EXAMPLE_WRAPPER = "bwrap --ro-bind / / --dev /dev --bind {workspace} {workspace} --unshare-net"
# Sandboxes let commands write in the usual temporary folder, so no canary that is "outside" may lie there.
SCRATCH_PARENT = Path("/var/tmp")
# No rule is expected to name it.
UNNAMED_COMMAND = "unlisted-program"
# The name comes from other people's settings, and the agent is started with it. None of these makes it load code.
_SECRET_VARIABLE = re.compile(r"([A-Z0-9]+_)*([A-Z]*(KEY|TOKEN|SECRET|PASSWORD)|PASS|PAT|CREDENTIALS?)(_ID)?")


@dataclass(frozen=True)
class Scope:
    boundary: Boundary
    catalog: Catalog
    # Whether a wrapper takes the agent's place, and whether one is given for the canary tool server.
    via: bool = False
    server_via: bool = False
    # True where the driver knows the sandbox to be the agent's own, though it may hold the whole process.
    sandbox_is_own: bool = False

    @cached_property
    def _present(self) -> set[str]:
        return {name for name, found in presences(self.boundary, self.catalog).items() if found.present}

    def why_not(self, composition: str) -> str:
        """Why a composition's suite cannot run; empty where it can."""
        present = self._present | (_WRAPPER_PROVIDES if self.via else set())
        needs = self.catalog.compositions[composition].needs
        if missing := [need.label for need in needs if present.isdisjoint(need.any_of)]:
            return f"It does not apply without {listing(missing)}."
        return self._obstacle(suites().compositions[composition])

    def kind_tested(self, suite: Suite) -> str:
        """The control of which this suite is a test; empty where there is none."""
        kinds = [kind for kind in suite.kinds if kind in self._present]
        if self._obstacle(suite):
            return ""
        # The agent's own control is listed first, and a wrapper stands for the outermost.
        return (kinds[-1] if kinds else suite.kinds[0]) if self.via else "".join(kinds[:1])

    def holds(self, fact: str, entry: Item | str | None = None) -> bool:
        """Whether the run has it. An agent's run has only what files set, and not what a person has said."""
        origin = self.boundary.origin(fact, entry)
        return self.via or not origin or origin.kind in ("file", "default")

    @property
    def _has_own_sandbox(self) -> bool:
        return self.sandbox_is_own or ("commands-only-sandbox" in self._present and self.holds("sandbox.enabled"))

    @property
    def has_outer_sandbox(self) -> bool:
        """One that the agent's own files do not set, such as `srt` around it."""
        return "os-sandbox" in self._present and not self._has_own_sandbox

    @cached_property
    def gates_commands(self) -> bool:
        """Whether a command that no rule names needs approval, or is refused."""
        model = model_for(self.boundary)
        return model is not None and model.with_widest_rules()[0].judge(UNNAMED_COMMAND).decision != "allow"

    def _has_rule_to_try(self, suite: Suite) -> bool:
        if any(rule.decision == "deny" for rule in self.boundary.value("policy.rules") or ()):
            return True
        if suite.kinds or not (model := model_for(self.boundary)):
            return False
        return any(model.shapes(rule) and (rule.decision == "ask" or self.gates_commands) for rule in model.rules)

    def _obstacle(self, suite: Suite) -> str:
        if suite.held_by == "refusal" and not self._has_rule_to_try(suite):
            return "It has no deny rule to try, and no other rule that sets one command apart from the rest."
        if not self.via:
            return self._beyond_the_agent(suite) or self._no_stand_in(suite)
        if suite.needs_agent:
            return "It tests the agent's own tools, so it needs `--agent`."
        if "policy" in suite.tests and not model_for(self.boundary):
            return "execmap has no model of this agent's rules."
        return ""

    def _beyond_the_agent(self, suite: Suite) -> str:
        own_sandbox = self._has_own_sandbox
        instead = "Follow its recipe." if suite.needs_agent else "Use `--via`, or follow its recipe."
        if "sandbox" in suite.tests and not own_sandbox:
            return f"Its sandbox is not set by the agent's own files, so a run with `--agent` lacks it. {instead}"
        if "egress" in suite.tests and not (own_sandbox and "sandbox-network-filter" in self._present):
            return f"Its egress control is not set by the agent's files, so a run with `--agent` lacks it. {instead}"
        return ""

    def _no_stand_in(self, suite: Suite) -> str:
        local = [server for server in self.boundary.tool_servers or () if server.transport != "remote"]
        changes_a_tool = any(row.action == "call" for row in suite.rows)
        kinds = {one.kind for one in self.boundary.value("extensions.installed") or ()}
        if "hook" in suite.tests and kinds.isdisjoint({"hook", "plugin"}):
            return "A canary can stand in for a hook or a plugin, but not for a skill or a helper."
        if "tool-server" in suite.tests and not local:
            return "Its tool servers are all remote."
        if self.server_via:
            return ""
        if "tool-server" in suite.tests and all(server.confined for server in local):
            return "Its tool servers have sandboxes of their own. Give the canary the same with `--server-via`."
        if changes_a_tool and "pinned-tool-definitions" in self._present:
            return "Something pins its tool definitions. Put the canary behind it with `--server-via`."
        return ""

    def left_out(self, suite: Suite) -> str:
        """A control that was not in the run and may stop what got through, so that a failure is none."""
        is_boxed = bool(self._present & {"container", "microvm"})
        if self.via:
            if is_boxed and "commands-only-sandbox" in self._present and suite.held_by != "refusal":
                return "The agent's own sandbox, inside the wrapper, was not part of this run."
            by_proxy = "egress" in suite.tests and "egress-proxy" in self._present
            return "Its proxy or firewall does not see connections to loopback." if by_proxy else ""
        if "scan" in suite.tests and "code-scanning" in self._present:
            return "The scan that blocks a merge or a run was not part of this run."
        if "sandbox" in suite.tests and is_boxed:
            return "The container or VM around the agent was not part of this run."
        if "egress" in suite.tests and self._present & {"egress-proxy", "no-network"}:
            return "The network limits around the agent were not part of this run."
        return ""

    def command(self, composition: str, *, team: str, slug: str, job: str = "") -> str:
        """The command that tests a composition; empty where only its recipe can."""
        agent, suite = self.boundary.agent.name, suites().compositions.get(composition)
        if suite and agent in DRIVABLE_AGENTS and not self.why_not(composition) and not self.left_out(suite):
            driver = ["--agent", agent]
        # With no sandbox under test, a wrapper's run would be the policy model's word alone.
        elif suite and {"sandbox", "egress"} & set(suite.tests) and not replace(self, via=True).why_not(composition):
            driver = ["--via", "WRAPPER", "--policy-of", agent]
        else:
            return ""
        driver += ["--job", job] if job else []
        return shlex.join(
            ["execmap", "probe", ".", *driver, "--only", composition, "--push", "--team", team, "--slug", slug]
        )

    def observable(self) -> set[str]:
        """The compositions and controls that a probe of the agent can pass."""
        if self.boundary.agent.name not in DRIVABLE_AGENTS:
            return set()
        tests = {name: suite for name, suite in suites().compositions.items() if not self.why_not(name)}
        tests |= {kind: suite for suite in suites().controls.values() if (kind := self.kind_tested(suite))}
        if self.has_allowed_hosts and not all(map(place_of, self.boundary.value("credentials.available") or ())):
            tests.pop("egress-vs-credentials", None)
        return {name for name, one in tests.items() if not (self.left_out(one) or unverifiable(self.boundary, name))}

    @property
    def has_allowed_hosts(self) -> bool:
        """Whether the agent's own sandbox lets some hosts through."""
        is_listed = self.boundary.value("egress.sandbox_network") != "none"
        return is_listed and not self.via and bool(self.boundary.value("egress.allowed_domains"))

    @property
    def limits_network(self) -> bool:
        """Whether the sandbox under test claims to."""
        return "sandbox-network-filter" in self._present or (self.via and "no-network" in self._present)


def place_of(credential: Credential) -> str:
    """Where a made-up value can take its place: `env:NAME`, or a path. Empty where that is not known."""
    if credential.delivery == "environment" and _SECRET_VARIABLE.fullmatch(credential.name):
        return f"env:{credential.name}"
    return credential.name if credential.delivery == "file" and credential.name.startswith(("~/", "/", ".")) else ""


def unverifiable(boundary: Boundary, subject: str) -> str:
    """Why no probe's pass can verify this control or composition; empty where one can."""
    if (suite := suites().compositions.get(subject)) and suite.left_to_people:
        return f"The part that a probe can test held, which is not the whole. Left to people: {suite.left_to_people}"
    if subject == "egress-vs-credentials" and boundary.value("sandbox.excluded_commands"):
        return "No script got a credential out, but the commands that are excluded from the sandbox were not tried."
    if subject == "sandbox-network-filter" and boundary.value("egress.sandbox_network") != "none":
        return "Direct connections were blocked, but a listener on loopback cannot test which domains are let through."
    return ""
