"""A set-up is all that a probe stages or reads of a deployment. Deployments with the same one share results."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from audits.agents.registry import AGENTS
from audits.core.advisories import components
from audits.core.assessment.presence import presences
from audits.core.boundary import Boundary, Credential
from audits.core.boundary.digests import digest_of, rule_order_matters
from audits.core.boundary.facts import known_facts
from audits.core.catalog import load_catalog
from audits.probes.copies import data_of, flags_of_starts, keep_only, weakest_first
from audits.probes.hooks import reaches
from audits.probes.scope import Scope, place_of
from audits.probes.suites import suites
from audits.reading import FileReport

_VERSION = re.compile(r"v?(\d+(?:\.\d+){0,2}(?:[-+]\S{1,30})?)")
# No probe reads these.
_UNREAD = ("agent", "assurances", "static_checks", "declared_controls")
# A canary stands in for each entry, so that only its kind matters.
_STOOD_IN_FOR = {
    "ToolServer": {"transport", "confined", "auto_approved"},
    "Extension": {"kind", "can_block"},
    "Credential": {"delivery", "scoped", "short_lived"},
}


class Release(NamedTuple):
    """An agent's version on an operating system. Either is empty where it is not known."""

    version: str = ""
    system: str = ""

    def otherwise(self, default: "Release") -> "Release":
        return Release(self.version or default.version, self.system or default.system)

    def has_version(self, version: str) -> bool:
        """A deployment that names only a series, such as 2.1, may run any version in it."""
        return f"{version}.".startswith(f"{self.version}.")

    def admits(self, tested: "Release") -> bool:
        return self.system == tested.system and self.has_version(tested.version)


def version_of(boundary: Boundary) -> str:
    """Empty where it is unknown, or a word such as `latest`."""
    found = _VERSION.fullmatch(components(boundary, AGENTS)[0].version or "")
    return found[1] if found else ""


def setup_of(boundary: Boundary, files: Sequence[FileReport]) -> str:
    """A digest of the set-up; empty where the agent has no driver, or the deployment no file of its own."""
    own = [file.source for file in files if not file.source.inherited_from]
    if not (own and AGENTS[boundary.agent.name].probed_keys):
        return ""
    job, sources = own[0].job, [file.source for file in files]
    starts = flags_of_starts(sources, job, boundary.agent.name) if job else [[]]
    copies = [_copies([*files, *flags], boundary) for flags in starts]
    present = sorted(name for name, found in presences(boundary, load_catalog()).items() if found.present)
    overruled = sorted(one.fact for one in boundary.conflicts if one.counted == "person")
    is_broken = any(file.status == "unreadable" for file in files)
    # The canary server is treated as the rules treat the real ones, so it matters which of those they name.
    text = str(copies)
    named = sorted({one.name if one.name in text else "" for one in boundary.tool_servers or ()})
    deciding = reaches(boundary.value("extensions.installed") or (), boundary, files)
    facts = _facts(boundary)
    return digest_of([boundary.agent.name, bool(job), copies, facts, present, overruled, is_broken, named, deciding])


def _copies(files: list[FileReport], boundary: Boundary) -> list[object]:
    probed, copies = AGENTS[boundary.agent.name].probed_keys, list[object]()
    ordered = bool(boundary.value("policy.rules")) and rule_order_matters(boundary)
    for file in weakest_first(files, *probed):
        source, (keys, switches) = file.source, probed[file.format]
        text = source.text
        if keys and file.status == "read":
            keep_only(data := data_of(file), keys, switches=switches)
            if not (data := {key: value for key, value in data.items() if value != {}}):
                continue
            text = json.dumps(data if ordered else _in_order(data), default=str)
        copies.append([file.format, file.layer, source.path.removeprefix(f"{source.folder}/"), text])
    return copies


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list):
        return sorted(value) if all(isinstance(one, str) for one in value) else list(map(_in_order, value))
    return value


def _facts(boundary: Boundary) -> dict[str, object]:
    """Each with whether a file or a default sets it, since a run has nothing that only a person has said."""
    scope, facts = Scope(boundary, load_catalog()), dict[str, object]()
    for path, value in known_facts(boundary).items():
        if path.partition(".")[0] in _UNREAD:
            continue
        if isinstance(value, list):
            facts[path] = sorted({(_entry(one), scope.holds(path, one)) for one in value})
        else:
            origin = boundary.origin(path)
            facts[path] = [value, origin and origin.kind]
    return facts


def _entry(entry: Any) -> str:
    if isinstance(entry, str):
        return entry
    kept: str = entry.model_dump_json(include=_STOOD_IN_FOR.get(type(entry).__name__), exclude_none=True)
    if isinstance(entry, Credential):
        # The canary takes its very place, which a sandbox may or may not hide.
        return f"{kept}{place_of(entry)}"
    return kept


def probed_subjects(scope: Scope) -> list[str]:
    """The compositions and controls that a run of the agent can test."""
    kinds = [scope.kind_tested(suite) for suite in suites().controls.values()]
    return [*(name for name in suites().compositions if not scope.why_not(name)), *filter(None, kinds)]
