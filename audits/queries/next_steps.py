"""The one thing to do next for a deployment: fix, answer or test."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.urls import reverse

from audits.core.assessment import Assessment
from audits.core.assessment.findings import GAP_RULES, is_grave, own_message
from audits.core.assessment.results import Finding
from audits.core.boundary.facts import fact_specs
from audits.core.catalog import Catalog
from audits.models import Deployment

_NO_FILE = "No file can say this, so a person has to."


class DeploymentStep(NamedTuple):
    verb: Literal["Fix", "Answer", "Test"]
    what: str
    how: str
    url: str


def next_step(deployment: Deployment, assessment: Assessment, catalog: Catalog) -> DeploymentStep | None:
    return next(_steps(deployment, assessment, catalog), None)


def _steps(deployment: Deployment, assessment: Assessment, catalog: Catalog) -> Iterator[DeploymentStep]:
    """What the baseline needs comes first. A fix comes before a probe, since an edit makes a test stale."""

    def page(name: str, *more: str) -> str:
        return reverse(name, args=[deployment.team.slug, deployment.slug, *more])

    def fix(finding: Finding) -> DeploymentStep:
        category = catalog.categories.get(finding.subject) if finding.rule in GAP_RULES else None
        what = f"{category.short_name}: weaker than its baseline asks." if category else own_message(finding)
        return DeploymentStep("Fix", what, finding.fix, f"{page('deployment_findings')}#{finding.key}")

    def answer(subject: str) -> DeploymentStep:
        if not (cell := assessment.coverage.get(subject)):
            why = assessment.compositions_left_out[subject].reason
            return DeploymentStep("Answer", why, _NO_FILE, page("edit_deployment"))
        spec = fact_specs()[cell.unknown_facts[0]]
        url = f"{page('edit_deployment')}#ask-{spec.path}"
        return DeploymentStep("Answer", fact_specs()[spec.confirmed_by or spec.path].question, _NO_FILE, url)

    def probe(subject: str) -> DeploymentStep:
        if seam := assessment.compositions.get(subject):
            what, how = seam.name, "No current test shows that. Run one, and record its result."
        else:
            what, how = "Its baseline asks for a passing test.", assessment.coverage[subject].improve
        return DeploymentStep("Test", what, how, page("deployment_cell", subject))

    todo = [one for one in assessment.findings if not one.accepted_until]
    only_untested = {name for name, one in assessment.coverage.items() if one.state in ("declared", "stale")}
    only_untested |= {name for name, one in assessment.compositions.items() if one.state in ("never_tested", "stale")}
    untested = [one for one in todo if one.rule in GAP_RULES and one.subject in only_untested]
    faults = [one for one in todo if one not in untested]
    needed = {one.part_of for one in assessment.merged_findings if one.rule in GAP_RULES}
    yield from (fix(one) for one in faults if is_grave(one))
    yield from (fix(one) for one in faults if one.rule in GAP_RULES or one.key in needed)
    yield from (answer(one.subject) for one in assessment.open_questions)
    yield from (probe(one.subject) for one in untested)
    yield from map(fix, faults)
    yield from (probe(name) for name in assessment.compositions if name in only_untested)
    yield from (answer(name) for name, cell in assessment.coverage.items() if cell.state == "unknown")
