"""The tests that an evaluation's baseline still asks for, each with the probe that would run it."""

import shlex
from typing import NamedTuple

from django.utils.text import slugify

from audits.agents.registry import DRIVABLE_AGENTS
from audits.core.assessment.baseline import outcomes_of
from audits.core.assessment.subjects import subject_name
from audits.core.catalog import Catalog
from audits.models import Deployment, Evaluation
from audits.probes.scope import Scope, unverifiable
from audits.probes.suites import suites
from audits.queries.baselines import baseline_version
from audits.queries.procurement import claimed_passes
from audits.queries.replies import own_boundary
from governance.accounts.models import User


class WantedTest(NamedTuple):
    # A composition, or a control of a category that must be verified.
    subject: str
    name: str
    is_composition: bool
    # The vendor says that it passed.
    is_claimed: bool
    # Empty where only a test by hand can pass it.
    command: str
    # The baseline takes no test by hand where a probe can run.
    needs_probe: bool


def suggested_slug(evaluation: Evaluation) -> str:
    return slugify(str(evaluation))[:80]


def proposals_of(user: User, evaluation: Evaluation) -> list[Deployment]:
    return list(evaluation.deployments.listed_for(user).select_related("team").order_by("pk"))


def wanted_tests(evaluation: Evaluation, proposals: list[Deployment], catalog: Catalog) -> list[WantedTest]:
    """The commands send their results to the last of `proposals`."""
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
    team, slug = (proposals[-1].team.slug, proposals[-1].slug) if proposals else ("TEAM", suggested_slug(evaluation))
    baseline = baseline_version(evaluation.judgement.baseline, evaluation.judgement.baseline_version)
    by_probe_only = scope.observable() if baseline and baseline.needs_observed else ()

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
        WantedTest(
            one,
            subject_name(catalog, one),
            one in catalog.compositions,
            one in claimed,
            command(one),
            one in by_probe_only,
        )
        for one in dict.fromkeys(subjects)
    ]
