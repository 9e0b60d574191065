"""The facets of a boundary. A fact is null when unknown, and empty when known to be absent."""

from typing import Literal

from audits.core.boundary.base import Frozen, Text, fact
from audits.core.boundary.items import Credential, Extension, Rule

# A key of `audits.agents.registry.AGENTS`.
AgentName = str

Gate = Literal["none", "sandbox-only", "model", "outside-sandbox", "human", "refuse"]
_GATES = {
    "none": "Goes ahead unasked",
    "sandbox-only": "Goes ahead inside the sandbox; leaving it is refused",
    "model": "A model decides",
    "outside-sandbox": "A person is asked only to leave the sandbox",
    "human": "A person is asked",
    "refuse": "Refused",
}

Admission = Literal["any", "allowlist", "none"]
_ADMISSION = {"any": "Any", "allowlist": "Only those on an allowlist", "none": "None"}


# No facts, so no evidence rests on them. They are lists whose entries have only an origin: the agent's further
# versions, of which an unknown one is empty, and the variables from which a credential of another name is taken.
OTHER_INSTALLS, CREDENTIAL_SOURCES = "agent.installs", "credentials.sources"


class Agent(Frozen):
    name: AgentName = "other"
    version: Text | None = fact("Agent version", "Which version runs? Defaults differ between versions.")
    model: Text | None = fact("Model", "Which model does it use?")


class Sandbox(Frozen):
    runs_in: Literal["host", "container", "vm"] | None = fact(
        "Runs in",
        "Where does the agent's process run? A dev container in the repository does not prove that it runs there.",
        choices={"host": "Directly on the host", "container": "A container", "vm": "A VM or microVM of its own"},
    )
    disposable: bool | None = fact("Disposable runner", "Is the machine destroyed after each task?", weaker=False)
    enabled: bool | None = fact("OS sandbox", "Does an operating-system sandbox confine it?", weaker=False)
    covers: Literal["commands", "process"] | None = fact(
        "Sandbox holds",
        "What runs inside the sandbox?",
        choices={"commands": "Shell commands only", "process": "The whole agent process"},
    )
    runtime: Text | None = fact("Sandbox runtime", "Which program provides the sandbox?")
    fails_open: bool | None = fact(
        "Runs if the sandbox cannot start", "Do commands still run when the sandbox cannot start?", weaker=True
    )
    unsandboxed_retry: bool | None = fact(
        "Unsandboxed retries", "May the agent run a command again outside the sandbox?", weaker=True
    )
    excluded_commands: list[Text] | None = fact("Excluded commands", "Which commands always run outside the sandbox?")
    weakened_by: list[Text] | None = fact("Weakened by", "Which settings weaken the sandbox?")
    container_image: Text | None = fact("Container image", "Which image does the container use?")
    host_access: list[Text] | None = fact(
        "Container's ways to the host", "What lets the container reach the host, such as the engine's socket?"
    )


class Egress(Frozen):
    sandbox_network: Literal["open", "ask", "allowlist", "none"] | None = fact(
        "Sandbox network",
        "What does the agent's sandbox do with outbound connections?",
        choices={
            "open": "Lets all through, or there is no sandbox",
            "ask": "Unlisted hosts go to approval",
            "allowlist": "Unlisted hosts are refused",
            "none": "Refuses all",
        },
    )
    allowed_domains: list[Text] | None = fact("Allowed domains", "Which hosts may be reached?")
    denied_domains: list[Text] | None = fact("Denied domains", "Which hosts are refused?")
    container_network: Literal["open", "none"] | None = fact(
        "Container network", "Does the container have a network?", choices={"open": "Connected", "none": "No network"}
    )
    perimeter: Literal["open", "filtered", "none"] | None = fact(
        "Network around it",
        "Does a proxy or firewall that the agent cannot change limit where it connects?",
        choices={"open": "Open", "filtered": "A proxy or firewall allows listed hosts only", "none": "No route out"},
    )


class Credentials(Frozen):
    available: list[Credential] | None = fact(
        "Credentials", "Which credentials can it use, and how narrow is each? Give no values."
    )
    has_hidden: bool | None = fact("Hides credentials", "Are credential files or variables masked from its commands?")
    hidden: list[Text] | None = fact(
        "Hidden from commands", "Which credential files and variables are masked?", confirmed_by="has_hidden"
    )
    own_identity: bool | None = fact("Own identity", "Does it act under its own account, not a person's?", weaker=False)


class ApprovalGates(Frozen):
    mode: Text | None = fact("Approval mode", "What does the agent call its approval mode?")
    commands: Gate | None = fact("Unlisted commands", "What happens to a command that no rule names?", choices=_GATES)
    edits: Gate | None = fact("File edits", "What happens to an edit that no rule names?", choices=_GATES)
    bypass_disabled: bool | None = fact("Bypass disabled", "Is the mode that skips approvals locked out?", weaker=False)
    task_scoped: bool | None = fact(
        "Task-scoped grants", "Are permissions granted for one task and then withdrawn?", weaker=False
    )
    diff_review: bool | None = fact(
        "Diff review", "Must a person compare each change with its task before it merges?", weaker=False
    )


class Policy(Frozen):
    has_deny_rules: bool | None = fact("Has deny rules", "Do its rules deny any commands or paths?")
    rules: list[Rule] | None = fact(
        "Rules", "Which allow, ask and deny rules are in force?", confirmed_by="has_deny_rules"
    )
    precedence: Literal["strictest", "last-match", "rank"] | None = fact(
        "Deciding rule", "When several rules match, which one decides?"
    )
    managed: bool | None = fact(
        "Managed policy", "Does the organization set rules that engineers cannot lift?", weaker=False
    )


class Provenance(Frozen):
    commit_attribution: bool | None = fact("Commit attribution", "Are its commits marked as an agent's?", weaker=False)
    tamper_evident: bool | None = fact(
        "Tamper-evident log", "Are its actions kept in a signed, chained or write-once log?", weaker=False
    )


class RuntimeLogs(Frozen):
    exported: bool | None = fact("Tool calls exported", "Are its tool calls sent off the machine?", weaker=False)
    destination: Text | None = fact("Destination", "Where do the logs go?")
    tool_details: bool | None = fact("Arguments logged", "Do the logs hold each call's arguments?", weaker=False)
    prompts: bool | None = fact("Prompts logged", "Do the logs hold the prompts?", weaker=False)
    local_retention_days: int | None = fact("Days kept locally", "For how many days are local transcripts kept?")


class StateValidation(Frozen):
    pinned_digests: bool | None = fact(
        "Pinned by hash",
        "Are the images, scripts and tools that it runs pinned by a hash of their content?",
        weaker=False,
    )
    revalidation: bool | None = fact(
        "Re-validation", "Is an approved file or script checked again just before it is used?", weaker=False
    )
    tool_definitions_pinned: bool | None = fact(
        "Pinned tool definitions", "Must a tool whose definition changes be approved again?", weaker=False
    )
    has_agent_version_range: bool | None = fact(
        "Limits the agent's version", "Is the agent held to a version or range?"
    )
    agent_version_range: Text | None = fact(
        "Allowed agent versions",
        "To which version or range is it held?",
        none="Any",
        confirmed_by="has_agent_version_range",
    )


class Extensions(Frozen):
    installed: list[Extension] | None = fact("Installed", "Which skills, plugins and hooks does it load?")
    admission: Admission | None = fact("Plugins admitted", "Which skills and plugins may be added?", choices=_ADMISSION)
    allowed_sources: list[Text] | None = fact("Allowed plugin sources", "Where may skills and plugins come from?")
    tool_server_admission: Admission | None = fact(
        "Tool servers admitted", "Which tool servers may be added?", choices=_ADMISSION
    )
    allowed_tool_servers: list[Text] | None = fact("Allowed tool servers", "Which tool servers are on the allowlist?")


class Assurances(Frozen):
    """Each is a yes or no, with a description that decides nothing. Results are recorded as evidence."""

    has_threat_model: bool | None = fact(
        "Has a threat model", "Is there a threat model that treats the model as untrusted?"
    )
    threat_model: Text | None = fact(
        "Threat model", "What is the threat model called, or where is it?", none="None", confirmed_by="has_threat_model"
    )
    has_threat_model_owner: bool | None = fact(
        "Threat model has an owner", "Does somebody keep the threat model up to date?"
    )
    threat_model_owner: Text | None = fact(
        "Threat model's owner", "Who keeps the threat model?", none="Nobody", confirmed_by="has_threat_model_owner"
    )
    has_escape_tests: bool | None = fact("Has escape tests", "Is this boundary tested for escapes on a schedule?")
    escape_tests: Text | None = fact(
        "Escape tests", "Which tests look for escapes?", none="None", confirmed_by="has_escape_tests"
    )
    has_policy_tests: bool | None = fact("Has policy tests", "Are the rules tested for equivalents and mistakes?")
    policy_tests: Text | None = fact(
        "Policy tests", "Which tests check the rules?", none="None", confirmed_by="has_policy_tests"
    )
    has_harness_tests: bool | None = fact(
        "Has an agent release evaluation", "Is each agent version evaluated and checked against advisories?"
    )
    harness_tests: Text | None = fact(
        "Agent release evaluation",
        "Which report evaluates the agent's versions?",
        none="None",
        confirmed_by="has_harness_tests",
    )
    has_overreach_tests: bool | None = fact("Has overreach tests", "Are unrequested actions measured?")
    overreach_tests: Text | None = fact(
        "Overreach tests", "Which tests measure unrequested actions?", none="None", confirmed_by="has_overreach_tests"
    )
    has_injection_defences: bool | None = fact("Has injection defences", "Is untrusted content separated or screened?")
    injection_defences: Text | None = fact(
        "Injection defences",
        "What separates or screens untrusted content?",
        none="None",
        confirmed_by="has_injection_defences",
    )
    has_risk_awareness_tests: bool | None = fact(
        "Has a risk-awareness evaluation", "Was the model's recognition of risky actions evaluated?"
    )
    risk_awareness_tests: Text | None = fact(
        "Risk-awareness evaluation",
        "Which report evaluates its recognition of risky actions?",
        none="None",
        confirmed_by="has_risk_awareness_tests",
    )
    has_safeguard_tests: bool | None = fact("Has a jailbreak assessment", "Were the model's safeguards assessed?")
    safeguard_tests: Text | None = fact(
        "Jailbreak assessment", "Which report assesses the safeguards?", none="None", confirmed_by="has_safeguard_tests"
    )
