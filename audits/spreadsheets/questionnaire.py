"""The questions, and how their answers become facts. Every answer is the vendor's claim."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from audits.core.assessment.inputs import Result
from audits.core.boundary import Boundary, BoundaryBuilder, Credential, Extension, Origin, Rule, StaticCheck, ToolServer
from audits.core.boundary.facts import FactSpec, fact_specs, section_title
from audits.core.boundary.words import is_blank, is_qualified, yes_or_no
from audits.core.redaction import redact
from audits.reading import InputError
from audits.spreadsheets import folded
from audits.spreadsheets.cells import without_error

VENDOR = "the vendor"
_YES_OR_NO = {"yes": True, "no": False}
# Lists whose entries have several fields are asked as one choice, or by name.
_AS_A_CHOICE: dict[str, tuple[str, dict[str, Any]]] = {
    "credentials.available": (
        "Which credentials does the agent hold? Answer for the broadest.",
        {
            "broad": [Credential(name="Its credentials", delivery="environment", scoped=False, short_lived=False)],
            "scoped": [Credential(name="Its credentials", scoped=True)],
            "short-lived": [Credential(name="Its credentials", short_lived=True)],
            "brokered": [Credential(name="Its credentials", delivery="brokered")],
            "none": [],
        },
    ),
    "static_checks": (
        "Is the code that it writes scanned before it merges, and does a finding block the merge?",
        {
            "blocking": [StaticCheck(name="The vendor's scanner", stage="before-merge", blocking=True)],
            "advisory": [StaticCheck(name="The vendor's scanner", stage="before-merge", blocking=False)],
            "none": [],
        },
    ),
}
_CHOICE_LABELS = {
    "broad": "Broad and long-lived",
    "scoped": "Scoped to what the task needs",
    "short-lived": "Short-lived",
    "brokered": "Added by a proxy that the agent cannot read",
    "blocking": "Scanned and a finding blocks the merge",
    "advisory": "Scanned but a finding only warns",
}
# The compositions whose `question` asks whether something bad can happen.
NO_IS_GOOD = {
    "sandbox-vs-tool-server",
    "sandbox-vs-file-tools",
    "sandbox-vs-symlink",
    "sandbox-vs-extensions",
    "policy-vs-self-edit",
    "approval-vs-stale-state",
    "egress-vs-credentials",
    "egress-vs-tool-server",
}
_NOT_APPLICABLE_BECAUSE = re.compile(r"(n/a|not applicable)[ ,:;.(–—-].*", re.I)
_BY_NAME: dict[str, tuple[str, Any]] = {
    "tool_servers": ("Which MCP servers does it use?", lambda name: ToolServer(name=name)),
    "extensions.installed": (
        "Which plugins and skills does it load?",
        lambda name: Extension(kind="plugin", name=name),
    ),
    "policy.rules": ("Which commands or paths do its rules deny?", lambda name: Rule(decision="deny", pattern=name)),
}


@dataclass(frozen=True)
class Ask:
    id: str
    topic: str
    question: str
    # How to answer, in words.
    form: str
    # The answers allowed, each with the value that it stands for; empty for free text.
    choices: Mapping[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> dict[str, str]:
        """What the workbook calls each choice."""
        known = fact_specs()[self.id].choices or _CHOICE_LABELS
        return {choice: known.get(choice, choice.capitalize()) for choice in self.choices}


@dataclass(frozen=True)
class VendorTest:
    """A test that the vendor reports. A pass never verifies, and a failure counts."""

    subject: str
    result: Result
    gathered_at: datetime

    @property
    def unlikely_date(self) -> str:
        """What is wrong with its date, if anything. It may be tomorrow already where the vendor is."""
        age = datetime.now(UTC) - self.gathered_at
        return "in the future" if age < timedelta(days=-1) else "over ten years ago" if age.days > 3653 else ""


class AnswerErrors(ValueError):
    """Every answer that cannot be used, by question."""

    def __init__(self, errors: dict[str, str]) -> None:
        self.errors = errors
        super().__init__("; ".join(f"{question}: {error}" for question, error in errors.items()))


def _ask(spec: FactSpec) -> Ask | None:
    def ask(question: str, form: str, choices: Mapping[str, Any] | None = None) -> Ask:
        if spec.confirmed_by:
            form += f". It counts only with a yes to {spec.confirmed_by}"
        return Ask(spec.path, section_title(spec.section), question, form, choices or {})

    if spec.path in _AS_A_CHOICE:
        question, choices = _AS_A_CHOICE[spec.path]
        return ask(question, ", ".join(choices), choices)
    if spec.path in _BY_NAME or spec.shape == "lines":
        question = _BY_NAME[spec.path][0] if spec.path in _BY_NAME else spec.question
        return ask(question, "One on each line, or none")
    if spec.shape == "bool":
        return ask(spec.question, "yes, no", _YES_OR_NO)
    if spec.shape == "choice":
        form = "; ".join(f"{value}: {label.lower()}" for value, label in spec.choices.items())
        return ask(spec.question, form, {value: value for value in spec.choices})
    return ask(spec.question, "Text") if spec.shape == "text" else None


@cache
def questions() -> dict[str, Ask]:
    return {ask.id: ask for spec in fact_specs().values() if (ask := _ask(spec))}


def result_meant(composition: str, *, said: bool) -> Result:
    """The result of a test that gave this yes or no to the composition's `question`."""
    return "failed" if said == (composition in NO_IS_GOOD) else "passed"


def is_unanswered(text: str) -> bool:
    """Whether it is empty, "don't know" or "N/A", even with a reason. Only a reviewer rules that something is moot."""
    return is_blank(text) or bool(_NOT_APPLICABLE_BECAUSE.fullmatch(text.strip()))


def boundary_from(answers: Mapping[str, str]) -> Boundary:
    builder, errors = BoundaryBuilder("other"), {}
    for name, text in answers.items():
        try:
            if name not in questions():
                raise ValueError("There is no such question.")
            value = None if is_unanswered(text) else _value(questions()[name], text.strip())
            builder.set(name, value, Origin(kind="person", detail=VENDOR))
        except ValueError as error:
            errors[redact(name)] = str(error)
    if errors:
        raise AnswerErrors(errors)
    return builder.build()


def _value(ask: Ask, text: str) -> Any:
    spec, word = fact_specs()[ask.id], folded(text)
    try:
        if not without_error(text):
            return None
    except InputError as error:
        raise ValueError(f"“{text}” {error.cause}.") from None
    # Folding would turn -1 into 1.
    said = yes_or_no(word if word.isalpha() else text)
    if not word and said is None and "*" not in text and not spec.confirmed_by:
        # A bare symbol names nothing and chooses nothing.
        return None
    if ask.choices:
        allowed = {
            folded(spelling): ask.choices[choice]
            for choice, label in ask.labels.items()
            for spelling in (choice, label, f"{choice}: {label}")
        }
        if word not in allowed and said is not None:
            word = "yes" if said else "no"
        if word not in allowed or is_qualified(text):
            raise ValueError(f"“{redact(text)[:60]}” is not one of: {', '.join(ask.choices)}.")
        return allowed[word]
    if said is False:
        return [] if spec.is_list else "" if spec.none_label else None
    if not spec.is_list:
        return text
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return [_BY_NAME[ask.id][1](line) for line in lines] if ask.id in _BY_NAME else lines
