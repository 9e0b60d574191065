"""Holds results against a baseline. Only its requirements turn a gap or an untested composition into a finding."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple

from audits.core.assessment.findings import GAP_RULES, QUESTION, acceptance_ends, with_blockers
from audits.core.assessment.inputs import AssessmentInput
from audits.core.assessment.results import Assessment, CompositionResult, Coverage, Finding, Judgement, LeftOut
from audits.core.assessment.states import COMPOSITION, COVERAGE, LEFT_OUT, VERDICTS, StateInfo, Verdict
from audits.core.assessment.wording import GLOSSES, MEND, MINIMUMS
from audits.core.boundary import Fault, Severity
from audits.core.catalog.schema import Baseline, Catalog

_OBSERVE = "Run `execmap probe --push`."


def other_keys(finding: Finding) -> list[str]:
    """The keys of the same gap under the other baseline rules. A gap's rule changes once its cell is known."""
    rule, _, cause = finding.key.partition(":")
    return [f"{other}:{cause}" for other in GAP_RULES if other != rule] if rule in GAP_RULES else []


def outcome_of(state: str, least: str, *, of_composition: bool) -> Verdict:
    """Whether `state` meets the required state `least`. A composition that does not apply meets it."""
    if state in ("unknown", "missing"):
        return "not_assessed" if state == "unknown" else "meets"
    states = COMPOSITION if of_composition else COVERAGE
    return "meets" if states[state].rank >= states[least].rank else "falls_short"


class Requirement(NamedTuple):
    rule: str
    subject: str
    name: str
    states: Mapping[str, StateInfo]
    least: str
    state: str
    fix: str
    lapses_at: datetime | None = None
    lapsed_state: str | None = None
    needs_probe: bool = False
    # Where nothing but the vendor's pass stands for it: what would count instead.
    would_count: str = ""

    def outcome(self, *, lapsed: bool = False) -> Verdict:
        if self.needs_probe:
            return "falls_short"
        state = (self.lapsed_state if lapsed else None) or self.state
        return outcome_of(state, self.least, of_composition=self.states is not COVERAGE)

    def found_and_asked(self) -> tuple[str, str]:
        if self.needs_probe:
            return "a person attested the pass", "one that a probe observed"
        if self.would_count:
            return "the vendor's pass is not enough", self.would_count
        gloss = f" ({GLOSSES[self.state]})" if self.state in GLOSSES else ""
        return f"{self.states[self.state].word.lower()}{gloss}", MINIMUMS[self.least]


def in_words(unmet: Iterable[Requirement]) -> list[str]:
    """A line for each thing that the baseline asks for, with all that falls short of it."""
    groups: dict[str, dict[str, list[str]]] = {}
    for one in unmet:
        found, asked = one.found_and_asked()
        groups.setdefault(asked, {}).setdefault(found, []).append(one.name)
    return [
        " ".join(f"{', '.join(names)}: {found}." for found, names in group.items()) + f" The baseline asks for {asked}."
        for asked, group in groups.items()
    ]


def instead_of_claims(given: AssessmentInput) -> dict[str, str]:
    """For each subject whose latest test by the vendor passed, the test that would count."""
    reported = sorted(
        (one for one in given.evidence if one.method == "vendor"), key=lambda one: (one.gathered_at, one.id)
    )
    needs_probe = given.baseline and given.baseline.needs_observed
    return {
        subject: "a pass that our own probe observes, where one can run the test"
        if needs_probe
        else "a test that we run, or that one of our reviewers accepts"
        for subject, result in {one.subject: one.result for one in reported}.items()
        if result == "passed"
    }


def requirements(
    catalog: Catalog,
    coverage: Mapping[str, Coverage],
    compositions: Mapping[str, CompositionResult],
    left_out: Mapping[str, LeftOut],
    would_count: Mapping[str, str] = MappingProxyType({}),
) -> Iterator[Requirement]:
    """`would_count` is what `instead_of_claims` gives."""
    for subject, cell in coverage.items():
        if cell.required:
            name = catalog.categories[subject].short_name
            needs_probe = cell.needs_probe and cell.state == cell.required == "verified"
            primary = (one.kind for one in cell.controls if one.strength == "primary" and cell.state == "declared")
            yield Requirement(
                "baseline-gap",
                subject,
                name,
                COVERAGE,
                cell.required,
                cell.state,
                _OBSERVE if needs_probe else cell.improve,
                cell.lapses_at,
                cell.lapsed_state,
                needs_probe,
                next(filter(None, map(would_count.get, primary)), ""),
            )
    states = COMPOSITION | LEFT_OUT
    for subject, one in compositions.items():
        if one.required:
            fix = MEND if one.state == "failed" else "Run `execmap probe`, or follow its recipe, and record the result."
            lapsed = "stale" if one.lapses_at else None
            yield Requirement(
                "baseline-untested",
                subject,
                f"“{one.name}”",
                states,
                one.required,
                one.state,
                _OBSERVE if one.needs_probe else fix,
                one.lapses_at,
                lapsed,
                one.needs_probe,
                would_count.get(subject, "") if one.state == "never_tested" else "",
            )
    for subject, why in left_out.items():
        if why.required and why.state == "unknown":
            name, fix = f"“{catalog.compositions[subject].name}”", f"Say whether it applies. {why.reason}"
            yield Requirement("baseline-untested", subject, name, states, why.required, why.state, fix)


def outcomes_of(assessment: Assessment, catalog: Catalog) -> dict[str, Verdict]:
    """For each category and composition that its baseline asks for, whether that is met."""
    coverage = {name: one for name, one in assessment.coverage.items() if name in catalog.categories}
    left_out = {name: one for name, one in assessment.compositions_left_out.items() if name in catalog.compositions}
    return {one.subject: one.outcome() for one in requirements(catalog, coverage, assessment.compositions, left_out)}


def worst(outcomes: list[Verdict]) -> Verdict:
    if "falls_short" in outcomes:
        return "falls_short"
    return "not_assessed" if "not_assessed" in outcomes else "meets"


def judge(baseline: Baseline, required: list[Requirement], findings: list[Finding]) -> Judgement:
    """The verdict, with the first moment at which an expiry worsens it and the worst verdict that expiries give."""
    verdict = worst([one.outcome() for one in required])
    lapses: list[tuple[datetime, Verdict]] = [(end, "falls_short") for end in acceptance_ends(findings)]
    lapses += [(one.lapses_at, one.outcome(lapsed=True)) for one in required if one.lapses_at]
    lapses = [(end, left) for end, left in lapses if VERDICTS[left].rank < VERDICTS[verdict].rank]
    judgement = Judgement(
        verdict=verdict,
        baseline=baseline.id,
        baseline_version=baseline.version,
        reasons=in_words(one for one in required if one.outcome() != "meets"),
        lapses_at=min(end for end, _ in lapses) if lapses else None,
        lapsed_verdict=worst([left for _, left in lapses]) if lapses else None,
    )
    return with_blockers(judgement, findings)


def baseline_faults(baseline: Baseline | None, required: list[Requirement]) -> Iterator[Fault]:
    """The cause of each is its category or composition."""
    for one in required:
        if baseline and one.outcome() != "meets":
            grave = (
                one.rule == "baseline-gap"
                and one.state in ("failed", "uncovered")
                and baseline.tier in ("high", "critical")
            )
            severity: Severity = "low" if one.state == "unknown" else "high" if grave else "medium"
            rule = QUESTION if one.state == "unknown" else one.rule
            yield Fault(rule=rule, cause=one.subject, severity=severity, message=in_words([one])[0], fix=one.fix)
