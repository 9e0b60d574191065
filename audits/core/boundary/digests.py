"""Hashes of a boundary's facets. They tie evidence to the configuration that it was gathered on."""

import hashlib
import json
import re
from typing import Any

from audits.core.boundary.base import Item
from audits.core.boundary.facts import closed_questions, known_facts
from audits.core.boundary.model import FACETS, Boundary

# Besides the facets, evidence can depend on the agent's release and on its model.
DIGEST_NAMES = ("agent", "model", *FACETS)
Digests = dict[str, str | None]


def digests(boundary: Boundary) -> Digests:
    """A digest of each facet's effective values and the agent's name; None where the facet is unknown.

    Unknown facts are left out, so that a release which adds a fact leaves stored evidence current. So are the
    answers that confirm a control, whose description stands for them.
    """
    content: dict[str, dict[str, Any]] = {name: {} for name in DIGEST_NAMES}
    for path, value in known_facts(boundary).items():
        if path in closed_questions() and boundary.value(closed_questions()[path].path) is not None:
            continue
        if (facet := path.partition(".")[0]) in FACETS:
            content[facet][path] = _canonical(value, ordered=path == "policy.rules" and rule_order_matters(boundary))
    for control in boundary.declared_controls or []:
        content[control.facet or "assurances"][f"control {control.key}"] = control.detail or ""
    if boundary.agent.version:
        content["agent"]["release"] = _without_patch(boundary.agent.version)
    if boundary.agent.model:
        content["model"]["model"] = boundary.agent.model
    return {name: digest_of([boundary.agent.name, values]) if values else None for name, values in content.items()}


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _canonical(value: Any, *, ordered: bool) -> Any:
    if not isinstance(value, list):
        return value
    entries = [
        json.dumps(
            item.model_dump(exclude_none=True, exclude={"in_place"}) if isinstance(item, Item) else item, sort_keys=True
        )
        for item in value
    ]
    return entries if ordered else sorted(entries)


def rule_order_matters(boundary: Boundary) -> bool:
    # A "!pattern" exempts paths from the rules before it.
    exempts = any("(!" in rule.pattern for rule in boundary.value("policy.rules"))
    return exempts or boundary.value("policy.precedence") == "last-match"


def _without_patch(version: str) -> str:
    match = re.match(r"v?(\d+\.\d+)\b", version)
    return match[1] if match else version
