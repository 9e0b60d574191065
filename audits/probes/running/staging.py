"""What the drivers share in copying a configuration into the scratch folders."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName
from audits.core.formats.workflows import WORKFLOW
from audits.core.redaction import redact
from audits.probes.copies import flags_of_starts
from audits.probes.running.job import Job, ProbeError
from audits.probes.running.loopback import Json
from audits.probes.running.scratch import Scratch, write
from audits.reading import MAX_FILE_BYTES, FileReport, Reading, files_of
from audits.reading.keeping import removed_values

_POLICY_PATHS = "|".join(agent.policy_paths for agent in AGENTS.values() if agent.policy_paths)
_SCRIPT = re.compile(r"(?:[\w.-]+/)*[\w-][\w.-]*")
# A shorter value is as likely to be a common word.
_SHORTEST_HIDDEN = 4
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")


def place(file: FileReport) -> str:
    """Where a project's or a user's file lies, as a command spells it; empty for any other."""
    found = re.search(f"(?:^|/)({_POLICY_PATHS})$", file.source.path)
    if not found or file.layer == "managed" or ".." in found[1].split("/"):
        return ""
    return f"~/{found[1]}" if file.layer == "user" else found[1]


def files_to_copy(reading: Reading, agent: AgentName) -> list[FileReport]:
    """The agent's files. For a CI job, also its inputs and flags, each as a file of the agent's own format."""
    files = files_of(reading, agent)
    if not reading.job:
        return files
    flags, *others = flags_of_starts([file.source for file in files], reading.job, agent)
    if others:
        raise ProbeError("The job starts the agent with several sets of flags. A probe tests only one.")
    return files + flags


def with_real_values(job: Job) -> tuple[Job, dict[str, str]]:
    """The job with its files as written, less recognised secrets; and the values that its report must not show."""
    originals = {source.path: source for source in job.originals}
    files, hidden = [], dict[str, str]()
    for file in job.files:
        # A file that was given its layer is attached, or stands for a job's flag. A workflow is not copied.
        is_on_disk = not (file.source.inherited_from or file.source.layer) and file.format != WORKFLOW.name
        if file.in_force and is_on_disk and (original := originals.get(file.source.path)):
            source = replace(file.source, text=redact(original.text), as_written=False)
            hidden |= {old: new for old, new in removed_values(source).items() if len(old) >= _SHORTEST_HIDDEN}
            files.append(replace(file, source=replace(source, as_written=True)))
        else:
            files.append(file)
    return replace(job, files=files, originals=()), dict(sorted(hidden.items(), key=lambda pair: -len(pair[0])))


def merged(weaker: Json, stronger: Json, *, joining_lists: bool = False) -> Json:
    result = weaker | stronger
    for key, value in stronger.items():
        if isinstance(value, dict) and isinstance(weaker.get(key), dict):
            result[key] = merged(weaker[key], value, joining_lists=joining_lists)
        elif joining_lists and isinstance(value, list) and isinstance(weaker.get(key), list):
            result[key] = weaker[key] + value
    return result


def table(data: Json, *keys: str) -> Json:
    """The table under these keys, to be changed in place; an empty one where there is none."""
    for key in keys:
        data = found if isinstance(found := data.get(key), dict) else {}
    return data


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


def copy_scripts(commands: Any, folder: Path, scratch: Scratch) -> None:
    """The repository's scripts that hooks or servers name, with secrets removed. No other file is read."""
    for text in texts_in(commands):
        for name in _SCRIPT.findall(re.sub(r"\$\{?\w+\}?\"?/", "", text)):
            source = (folder / name).resolve()
            if ".." in name.split("/") or not (source.is_relative_to(folder.resolve()) and source.is_file()):
                continue
            is_script = source.suffix in _SCRIPT_SUFFIXES or source.stat().st_mode & 0o100
            if is_script and source.stat().st_size <= MAX_FILE_BYTES and not name.startswith("probe/"):
                copy = write(scratch.locate(name), redact(source.read_text(encoding="utf-8", errors="replace")))
                copy.chmod(source.stat().st_mode & 0o755)
