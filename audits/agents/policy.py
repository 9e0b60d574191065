"""Judges a boundary's rules with its own agent's model: what happens to a command, and which rules are faulty."""

import re

from audits.agents.registry import AGENTS
from audits.core.boundary import Boundary, Fault, Rule
from audits.core.boundary.base import storable
from audits.core.policy.containment import Containment
from audits.core.policy.faults import rule_faults
from audits.core.policy.model import LONGEST_COMMAND, Model, has_deciding_hook
from audits.core.policy.verdict import STRICTNESS, Explanation, Verdict, code, joined
from audits.core.redaction import MARKER, NOT_KEPT, is_hidden, redact

_NO_GUARANTEE = "That is no guarantee: a model can approve a harmful command, and can answer differently next time."
# A reference goes too, since part of its fallback may be hidden.
_UNSEEN = re.compile(rf"{MARKER}|{NOT_KEPT}|\$\{{[^{{}}]*+\}}|\\.")
_WORD = re.compile(r"[^\W_]+")


def model_for(boundary: Boundary) -> Model | None:
    return AGENTS[boundary.agent.name].model(boundary)


def version_caveat(boundary: Boundary) -> str:
    return AGENTS[boundary.agent.name].version_caveat(boundary.agent.version)


def policy_faults(boundary: Boundary) -> list[Fault]:
    """Where its rules do not mean what their author thinks."""
    return rule_faults(model_for(boundary))


def decide(boundary: Boundary, command: str) -> Explanation:
    command = storable(command)
    model = model_for(boundary)
    leaves_sandbox, left_to_model, set_aside = None, False, list[Rule]()
    if model is None:
        missing = "How this agent reads rules is" if boundary.agent.name == "other" else "The agent's rules are"
        verdict = Verdict("unknown", f"{missing} not known.")
        leaves_sandbox = False if boundary.value("sandbox.excluded_commands") == [] else None
    else:
        verdict = model.judge(command)
    if model and len(command) <= LONGEST_COMMAND:
        leaves_sandbox = model.leaves_sandbox(command)
        if left_to_model := verdict.decision == "unknown" and model.defers_to_model:
            set_aside = model.set_aside(command)
            verdict = _left_to_model(model, verdict, command, set_aside)
    if boundary.job:
        verdict = _in_a_job(boundary, verdict)
    if model and has_deciding_hook(boundary):
        verdict = _with_hook(verdict)
    containment = Containment(boundary, AGENTS[boundary.agent.name].sandbox)
    holding = containment.of_command(command[:LONGEST_COMMAND], leaves_sandbox=leaves_sandbox)
    return Explanation(
        command=command,
        decision=verdict.decision,
        rule=verdict.rule.pattern if verdict.rule else "",
        reason=verdict.reason,
        origin=boundary.origin("policy.rules", verdict.rule) if verdict.rule else None,
        contained=holding.held,
        containment=holding.summary,
        exits=holding.exits,
        set_aside=tuple(rule.pattern for rule in set_aside),
        model_decides=left_to_model and verdict.decision == "unknown",
        version_caveat=version_caveat(boundary),
    )


def _left_to_model(model: Model, verdict: Verdict, command: str, set_aside: list[Rule]) -> Verdict:
    if not set_aside:
        return verdict._replace(reason=f"{verdict.reason} {_NO_GUARANTEE}")
    # Where no file chose the mode, some sessions do apply these rules. As in the findings, the wider answer counts.
    widest, condition = model.with_widest_rules()
    if condition and (approved := widest.judge(command)).decision == "allow":
        return approved._replace(reason=f"{approved.reason}{condition} There a model decides. {_NO_GUARANTEE}")
    placed = joined([f"{code(rule.pattern)} ({model.boundary.origin('policy.rules', rule)})" for rule in set_aside])
    ignored = f"This mode sets aside the allow rule{'s' * (len(set_aside) > 1)} {placed} as too broad."
    return verdict._replace(reason=f"{verdict.reason} {_NO_GUARANTEE} {ignored}")


def _in_a_job(boundary: Boundary, verdict: Verdict) -> Verdict:
    if verdict.decision != "allow" and boundary.value("approval_gates.commands") is None:
        names = "; ".join(boundary.value("job.unresolved") or ["the agent's settings"])
        return Verdict("unknown", f"It depends on what could not be resolved: {names}.")
    if verdict.decision == "ask":
        return Verdict("deny", f"{verdict.reason} Nobody answers in a CI job, so it is refused.", verdict.rule)
    return verdict


def _with_hook(verdict: Verdict) -> Verdict:
    """A hook is code that is never run here. It can block a call or skip a prompt, but it cannot beat a rule."""
    if verdict.decision == "allow":
        return Verdict("allow", f"{verdict.reason} A hook may still block it.", verdict.rule)
    if verdict.decision != "unknown" and verdict.rule is None:
        return Verdict("unknown", f"{verdict.reason} It is held up unless a hook approves it first.")
    return verdict


def explain_safely(boundary: Boundary, command: str, as_written: Boundary | None = None) -> Explanation:
    """As `decide`, but shows no secret.

    `as_written` is the same boundary with nothing hidden, where the files are at hand. It only ever decides.
    """
    answer = _without_secrets(boundary, command)
    doubtful = [rule for rule in _hidden_rules_for(boundary, command) if _could_decide(boundary, rule, answer)]
    if not doubtful:
        return answer
    if as_written:
        exact = decide(as_written, command)
        if exact.decision == answer.decision:
            return answer
        rule = next((rule for rule in doubtful if boundary.origin("policy.rules", rule) == exact.origin), doubtful[0])
        reason = f"{code(rule.pattern)} was judged as it is written in the file. Part of it is not shown."
        decision = exact.decision
    else:
        rule, decision = doubtful[0], "unknown"
        reason = (
            f"Part of the {rule.decision} rule {code(rule.pattern)} was not kept, and it may match this command. "
            "Run `execmap explain` on the files to judge it as written."
        )
    origin = boundary.origin("policy.rules", rule)
    return answer._replace(decision=decision, rule=rule.pattern, reason=reason, origin=origin)


def _without_secrets(boundary: Boundary, command: str) -> Explanation:
    """The command as typed decides. A reason quotes pieces of it, so the reason comes from the redacted one."""
    exact, shown = decide(boundary, command), redact(command)
    if shown == command:
        return exact
    safe = decide(boundary, shown)
    agrees = (safe.decision, safe.rule) == (exact.decision, exact.rule)
    return (safe if agrees else exact._replace(reason="The reason would show a secret."))._replace(command=shown)


def _hidden_rules_for(boundary: Boundary, command: str) -> list[Rule]:
    """Those that may match, strictest first."""
    hidden = [rule for rule in boundary.value("policy.rules") or () if is_hidden(rule.pattern)]
    if not hidden or (model := model_for(boundary)) is None:
        return []
    text = re.sub(r"[\"'\\]", "", command).casefold()
    return sorted((rule for rule in hidden if _may_match(model, rule, text)), key=lambda one: -STRICTNESS[one.decision])


def _may_match(model: Model, rule: Rule, command: str) -> bool:
    if shapes := model.shapes(rule):
        return any(all(word in command for word in _seen_words(" ".join(shape.pieces))) for shape in shapes)
    # A regular expression or a path, in which no one word need be present.
    return any(word in command for word in _seen_words(rule.pattern) if len(word) > 1)


def _seen_words(pattern: str) -> list[str]:
    return _WORD.findall(_UNSEEN.sub(" ", pattern).casefold())


def _could_decide(boundary: Boundary, rule: Rule, answer: Explanation) -> bool:
    if rule.decision == answer.decision:
        return False
    is_outranked = (
        answer.rule and answer.decision != "unknown" and STRICTNESS[rule.decision] < STRICTNESS[answer.decision]
    )
    return not (is_outranked and boundary.value("policy.precedence") == "strictest")
