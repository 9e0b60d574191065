"""The tests that an evaluation's baseline still asks for, each with the probe that would run it."""

import shlex
from typing import NamedTuple

from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.baseline import outcomes_of
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog
from audits.models import Evaluation
from audits.probes.scope import Scope, unverifiable
from audits.probes.suites import suites
from audits.queries.procurement import claimed_passes
from audits.queries.replies import own_boundary


class WantedTest(NamedTuple):
    # A composition, or a control of a category that must be verified.
    subject: str
    name: str
    is_composition: bool
    # The vendor says that it passed.
    is_claimed: bool
    # Empty where only a test by hand can pass it.
    command: str


def wanted_tests(evaluation: Evaluation, catalog: Catalog, *, team: str, slug: str) -> list[WantedTest]:
    """`team` and `slug` name the deployment that would get the results."""
    assessment, claimed = evaluation.assessment, claimed_passes(evaluation.evidence)
    unmet = {name for name, outcome in outcomes_of(assessment, catalog).items() if outcome != "meets"}
    # One that is not known to apply needs an answer first, unless the vendor has tested it.
    subjects = [name for name in catalog.compositions if name in unmet and name in {*assessment.compositions, *claimed}]
    for name, cell in assessment.coverage.items():
        if name in unmet and cell.state in ("declared", "stale", "verified"):
            subjects += [one.kind for one in cell.controls if one.strength == "primary"]
    if not subjects:
        return []
    scope = Scope(own_boundary(evaluation), catalog)

    def command(subject: str) -> str:
        if unverifiable(scope.boundary, subject):
            return ""
        if not evaluation.files:
            # Until there are files, nothing tells whether the suite fits the product.
            can_run = subject in suites().compositions
        elif subject in catalog.compositions:
            return scope.command(subject, team=team, slug=slug)
        else:
            can_run = subject in scope.observable()
        agent = evaluation.agent if evaluation.agent in DRIVABLE_AGENTS else "AGENT"
        words = ["execmap", "probe", ".", "--agent", agent, "--only", subject, "--push", "--team", team, "--slug", slug]
        return shlex.join(words) if can_run else ""

    return [
        WantedTest(one, subject_name(catalog, one), one in catalog.compositions, one in claimed, command(one))
        for one in dict.fromkeys(subjects)
    ]
