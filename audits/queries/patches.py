"""What `execmap fix` would do for a deployment, worked out from its stored files."""

from typing import cast

from audits.core.catalog import Catalog, Tier
from audits.core.parsing.paths import layer_of
from audits.core.parsing.types import REPOSITORY_LAYERS
from audits.fixing import FixTarget
from audits.models import Deployment, Lifecycle
from audits.models.deployments import Place
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import answerer_of
from audits.queries.kept_patches import Patch, patch_from_kept

_MOST_NEIGHBOURS = 5


def target_of(deployment: Deployment, catalog: Catalog) -> FixTarget:
    """For `plan_fixes`. Its edits name keys, so `apply_to_bytes` also fits them to the real files."""
    revision = deployment.current_revision()
    return FixTarget(
        revision.all_files(),
        deployment.agent,
        catalog.baselines[cast(Tier, deployment.tier)],
        revision.answers.agent.version,
        answerer_of(deployment, revision.answers, catalog),
    )


def patch_for(deployment: Deployment, key: str | None = None) -> Patch:
    """For all its open findings, or for the one with `key`. The caller has checked who may see the deployment."""
    catalog = current_catalog()
    findings = [one for one in deployment.posture.assessment.findings if key in (None, one.key)]
    targets = [target_of(one, catalog) for one in (deployment, *_neighbours(deployment))] if findings else []

    def may_write(path: str) -> bool:
        return deployment.place != Place.MACHINE and layer_of(path) in REPOSITORY_LAYERS

    # Neighbours mostly read the same rules.
    rules = len(targets) * len(deployment.current_revision().boundary.value("policy.rules") or ())
    return patch_from_kept(targets, findings, rules=rules, may_write=may_write, whole=key is None)


def _neighbours(deployment: Deployment) -> list[Deployment]:
    """Its team's other deployments of this agent in its repository, which an edit must not harm."""
    if not deployment.repository_id or deployment.place == Place.MACHINE:
        return []
    same = Deployment.objects.filter(
        repository=deployment.repository_id, team=deployment.team_id, agent=deployment.agent
    )
    others = same.exclude(pk=deployment.pk).exclude(lifecycle=Lifecycle.RETIRED).exclude(place=Place.MACHINE)
    return list(others.order_by("pk")[:_MOST_NEIGHBOURS])
