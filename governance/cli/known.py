"""The recorded list of known findings, which lets old debt pass a gate."""

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from audits.core.assessment.results import Finding
from audits.core.boundary import SEVERITIES, AgentName
from audits.core.parsing.decoding import decode
from audits.core.parsing.types import cause_of
from audits.reading import TOP, InputError
from audits.reading.places import folder_of

# A finding's folder or CI job, agent and key.
Name = tuple[str, str, str]
# The file's entry for each finding.
Known = dict[Name, dict[str, Any]]
_LIST = "known_findings"


def known_in(document: dict[str, Any], found: Collection[Name], nearest: Mapping[AgentName, str]) -> Known:
    """The file's entries, by folder, agent and key. `nearest` is each agent's folder that is nearest the top.

    An entry without a folder belongs to the top one. Lists written by 0.1.0 have no folders, so if the finding is not
    at the top, it is looked for in the agent's nearest folder and in the folder of the entry's file.
    """
    known: Known = {}
    for entry in document.get(_LIST, ()):
        agent, key = entry["agent"], entry["key"]
        guesses = [TOP, nearest.get(agent, TOP), folder_of(str(entry.get("file") or ""))]
        folder = (
            entry.get("job") or entry.get("folder") or next((one for one in guesses if (one, agent, key) in found), TOP)
        )
        known[folder, agent, key] = entry
    return known


def read_known_file(path: Path, *, may_be_missing: bool) -> dict[str, Any]:
    try:
        text = decode(str(path), path.read_bytes())
        document = json.loads(text) if text.strip() else {_LIST: []}
    except FileNotFoundError:
        if may_be_missing:
            return {_LIST: []}
        raise InputError("there is no such file; make it with --update-known", file=str(path)) from None
    except OSError as error:
        raise InputError(cause_of(error), file=str(path)) from None
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", file=str(path), line=error.lineno) from None
    entries = document.get(_LIST) if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise InputError(f"this is not a list of known findings: it has no `{_LIST}` list", file=str(path))
    for number, entry in enumerate(entries, 1):
        if not _is_entry(entry):
            raise InputError(f"entry {number} needs an `agent`, a `key` and a valid `severity`", file=str(path))
    return dict(document)


def is_known(known: Known, name: Name, finding: Finding) -> bool:
    """A finding that has grown graver since it was recorded is new again."""
    entry = known.get(name)
    return entry is not None and SEVERITIES.index(finding.severity) <= SEVERITIES.index(entry["severity"])


def updated(earlier: Known, findings: Mapping[Name, Finding]) -> Known:
    """An entry for each finding. It keeps keys that people added, and has no date or line to clutter a diff."""
    return {
        (folder, agent, key): earlier.get((folder, agent, key), {})
        | {"agent": agent}
        | place_fields(folder)
        | finding.model_dump(include={"key", "severity", "file", "message"})
        for (folder, agent, key), finding in findings.items()
    }


def place_fields(place: str) -> dict[str, str]:
    return {} if place == TOP else {"job" if re.search(r"\.ya?ml#", place) else "folder": place}


def write_known(path: Path, known: Known, document: dict[str, Any]) -> None:
    text = json.dumps(document | {_LIST: [known[key] for key in sorted(known)]}, indent=2, ensure_ascii=False)
    # A link stays a link: what it leads to is replaced.
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError("cannot be written: it is not a regular file", file=str(path))
    draft = target.with_name(f"{target.name}.tmp")
    try:
        draft.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace", newline="\n")
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {cause_of(error)}", file=str(path)) from None


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and all(isinstance(entry.get(name), str) for name in ("agent", "key"))
        and all(isinstance(entry.get(name, TOP), str) for name in ("folder", "job"))
        and entry.get("severity") in SEVERITIES
    )
