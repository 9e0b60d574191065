"""Reads a deployment's files and analyses its policy. This is slow for large files, so it runs in no transaction."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from audits.core.boundary import Boundary, Fault
from audits.core.boundary.digests import Digests, digest_of, digests
from audits.core.catalog import Catalog
from audits.models import Deployment, Revision
from audits.queries.effective_boundary import Composed
from audits.queries.stored_files import compose_stored
from audits.reading import FileReport

_AUDITS = Path(__file__).parents[1]
_PACKAGES = ("agents", "core", "reading")
_QUERIES = ("analysis", "assessing", "effective_boundary", "stored_files")


def analysis_sources() -> list[bytes]:
    """The code and data that decide what stored files mean."""
    paths = [path for name in _PACKAGES for path in (_AUDITS / name).rglob("*.*") if path.suffix != ".pyc"]
    paths += [path for name in _QUERIES for path in _AUDITS.glob(f"queries/{name}.py")]
    paths += [_AUDITS / "probes" / name for name in ("copies.py", "setups.py")]
    return [path.read_bytes() for path in sorted(paths)]


@cache
def analysis_stamp() -> str:
    """Changes with any edit of the analysis, and with each release, which may bring other parsers."""
    return hashlib.sha256(b"\0".join([version("execmap").encode(), *analysis_sources()])).hexdigest()


@dataclass(frozen=True)
class Analysis:
    """What a revision and its audit will store."""

    boundary_json: str
    answers_json: str
    digests: Digests
    fingerprint: str
    files: list[FileReport]
    policy_faults: list[Fault]


def analyse_stored(deployment: Deployment, current: Revision, answers: Boundary, catalog: Catalog) -> Analysis:
    composed, policy_faults = compose_stored(
        agent=deployment.agent,
        files=current.own_files(),
        answers=answers,
        deployment=deployment,
        catalog=catalog,
        last=lambda: (current.boundary, deployment.posture.policy_faults),
    )
    return analysis_of(composed, answers, policy_faults)


def analysis_of(composed: Composed, answers: Boundary, policy_faults: list[Fault]) -> Analysis:
    boundary = composed.boundary
    boundary_json, answers_json = boundary.model_dump_json(), answers.model_dump_json(exclude_defaults=True)
    texts = [(one.source.path, one.source.text) for one in composed.files]
    return Analysis(
        boundary_json=boundary_json,
        answers_json=answers_json,
        digests=digests(boundary),
        fingerprint=revision_fingerprint(boundary_json, answers_json, texts),
        files=composed.files,
        policy_faults=policy_faults,
    )


def revision_fingerprint(boundary_json: str, answers_json: str, files: Sequence[tuple[str, str]]) -> str:
    return digest_of([boundary_json, answers_json, files])
