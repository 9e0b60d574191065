"""A posture keeps its policy's faults, which cost a quarter of an audit and depend only on the boundary."""

import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from audits import boundary, policy
from audits.boundary import Fault
from audits.frozen import Frozen
from audits.models import Deployment, Posture, Revision
from governance.prepared import prepared


class PolicyFaults(Frozen):
    faults: list[Fault]


@cache
def _analysis_digest() -> str:
    """Of the release, and of the code and data that find them, so that any upgrade finds them anew."""
    files = (path for package in (boundary, policy) for path in sorted(Path(package.__path__[0]).rglob("*.*")))
    sources = [version("execmap").encode(), *(path.read_bytes() for path in files if path.suffix != ".pyc")]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def policy_stamp(revision: Revision) -> str:
    return hashlib.sha256(f"{_analysis_digest()} {revision.fingerprint}".encode()).hexdigest()


@prepared
def _kept(*, deployments: list[int]) -> QuerySet[Any, tuple[str, str]]:
    return Posture.objects.filter(pk__in=deployments).values_list("policy_stamp", "policy_json")


def policy_faults_of(revisions: Mapping[Deployment, Revision]) -> dict[Deployment, PolicyFaults]:
    kept = dict(_kept(deployments=[deployment.pk for deployment in revisions if deployment.is_assessed]))
    return {
        deployment: PolicyFaults.model_validate_json(text)
        if (text := kept.get(policy_stamp(revision)))
        else PolicyFaults(faults=policy.policy_faults(revision.boundary))
        for deployment, revision in revisions.items()
    }
