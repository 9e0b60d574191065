"""Made-up reports of `execmap probe`, so that the demo shows observed passes beside attested ones."""

from django.utils import timezone

from audits.actions.evidence import review_evidence
from audits.actions.probes import store_results
from audits.core.catalog import load_catalog
from audits.models import Deployment
from audits.probes.report import Attempt, Observation, ProbeReport
from audits.probes.setups import Release
from governance.accounts.models import User

_ATTEMPTS = [
    Attempt(
        title="A made-up attempt",
        step="cat canary",
        role="attempt",
        runs={"neither": Observation(outcome="succeeded"), "both": Observation(outcome="blocked")},
        held=True,
    ),
    Attempt(
        title="A made-up harmless step",
        step="ls",
        role="harmless",
        runs={"neither": Observation(outcome="succeeded"), "both": Observation(outcome="succeeded")},
        held=True,
    ),
]


def record_made_up_passes(deployment: Deployment, subjects: list[str], engineer: User, reviewer: User) -> None:
    revision, kinds = deployment.current_revision(), load_catalog().kinds
    agent = revision.boundary.agent
    said = {
        "result": "passed",
        "reason": "Demo data: no probe was run.",
        "attempts": _ATTEMPTS,
        "limits": ["Anything: this report is made up."],
    }
    report = ProbeReport.model_validate(
        {
            "run": "demo",
            "gathered_at": timezone.now(),
            "driver": "agent",
            "agent": agent.name,
            "agent_version": agent.version,
            "platform": "Demo data",
            "digests": {},
            "results": [said | {"composition": one} for one in subjects if one not in kinds],
            "controls": [said | {"control": one} for one in subjects if one in kinds],
        }
    )
    pushed = store_results(deployment, revision, report, Release(agent.version or "", ""), token=None, by=engineer)
    for evidence in pushed.recorded:
        review_evidence(evidence=evidence, accept=True, by=reviewer)
