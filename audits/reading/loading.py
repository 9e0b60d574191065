"""Checks the limits, then takes each file from raw text to a redacted and parsed `ConfigFile`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from audits.core.boundary.limits import MAX_RULES, MAX_TOOL_SERVERS
from audits.core.formats.hook_scripts import HOOK_SCRIPT
from audits.core.parsing.common_faults import report_duplicates, report_secrets
from audits.core.parsing.decoding import ignore_if_refused, normalise, without_flaws
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.limits import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_UPLOAD_BYTES,
    LimitError,
    check_file_size,
    check_upload_size,
)
from audits.core.parsing.paths import clean_path
from audits.core.parsing.scripts import paths_run_by, read_summary, summarise
from audits.core.parsing.scripts.programs import language_of
from audits.core.parsing.spec import Format
from audits.core.parsing.types import InputError, SourceFile
from audits.reading.keeping import kept_text
from audits.reading.places import folder_of, scripts_of
from audits.reading.registry import format_by_path, formats, identify, is_agents

_SERVER_TABLES = ("mcpServers", "mcp_servers", "servers", "mcp")


def load_files(sources: Sequence[SourceFile]) -> list[ConfigFile]:
    """Load the files, sorted by path, and link each to the scripts that its hooks run."""
    own = [source for source in sources if not source.inherited_from]
    check_upload_size(len(own), sum(_size(source.text) for source in own))
    unique: dict[tuple[str, str, str], SourceFile] = {}
    for source in sources:
        path = clean_path(source.path)
        check_file_size(path, _size(source.text))
        key = (source.inherited_from, path, (source.layer or "") if source.inherited_from else "")
        if key in unique:
            raise InputError("two files have this path; give each its own, such as the folder it is in", file=path)
        unique[key] = replace(source, path=path)
    ordered = [unique[key] for key in sorted(unique)]
    configs = {source: load_file(source) for source in ordered if not _is_script(source)}
    named = {file: scripts_of(file) for file in configs.values()}
    # A script with no suffix and no `#!` line is known only by the hook that runs it.
    run = {path for paths in named.values() for path in paths}
    files = [
        configs[one] if one in configs and (one.path not in run or one.unread) else _load_script(one) for one in ordered
    ]
    _link_scripts(named, {file.path: file for file in files if file.format == HOOK_SCRIPT.name})
    return files


def _load_script(source: SourceFile) -> ConfigFile:
    text = without_flaws(source)[0].text
    summary = text if read_summary(text) else summarise(source.path, text)
    return ConfigFile(replace(source, text=summary), format=HOOK_SCRIPT.name)


def _link_scripts(named: dict[ConfigFile, list[str]], supplied: dict[str, ConfigFile]) -> None:
    for file, paths in named.items():
        file.not_scripts = set(filter(format_by_path, paths_run_by(file)))
        file.scripts = {path: supplied[path] for path in paths if path in supplied}
        for script in file.scripts.values():
            script.agents = tuple(dict.fromkeys((*script.agents, *file.agents)))
    used = {script for file in named for script in file.scripts.values()}
    for script in supplied.values():
        if script not in used:
            script.pass_over("No hook runs a script at this path, so it does not count.")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def load_file(source: SourceFile) -> ConfigFile:
    source, flaws = without_flaws(source)
    file = ConfigFile(replace(source, text=kept_text(source)))
    check_file_size(file.path, _size(file.source.text))
    if source.unread:
        _mark_unread(file)
        return file
    try:
        found = identify(file)
        _place(file, found)
        if found.syntax != "text" and not isinstance(file.root.value, dict):
            raise file.broken("the top level must be an object of keys and values", 1)
        if not file.source.text.strip():
            if not found.may_be_empty:
                raise file.broken("the file is empty")
            file.note("The file is empty.")
        found.check(file)
        report_duplicates(file)
        ignore_if_refused(file, flaws & found.refuses)
    except LimitError:
        raise
    except InputError as error:
        _mark_unreadable(file, error)
    report_secrets(file)
    return file


def _place(file: ConfigFile, found: Format) -> None:
    file.agents = file.agents or found.agents
    file.folder = folder_of(file.path)
    file.layer = file.source.layer or found.layer(file)


def _mark_unread(file: ConfigFile) -> None:
    """Mark a file that the scan could not open. That raises no fault, but leaves the result incomplete."""
    file.status = "unreadable"
    file.note(f"Not read: {file.source.unread}.")
    if is_agents(file.path):
        file.error = file.broken(file.source.unread)
    if found := format_by_path(file.path):
        file.format = found.name
        _place(file, found)
        file.assumptions.append(f"{file.path} could not be read, so nothing in it counts.")


def _mark_unreadable(file: ConfigFile, error: InputError) -> None:
    file.status, file.error = "unreadable", error
    cause = error.cause if error.cause.endswith((".", "?")) else f"{error.cause}."
    file.note(cause[:1].upper() + cause[1:], error.line)
    if not file.format:
        return
    found = formats()[file.format]
    _place(file, found)
    file.assumptions.append(f"{file.path} could not be read, so nothing in it counts.")
    if found.agents and found.syntax != "front_matter":
        message = f"The file cannot be loaded, so nothing in it is in force: {cause}"
        fix = f"Correct the syntax{f' on line {error.line}' if error.line else ''}."
        file.fault("file-ignored-by-agent", "high", message, fix, line=error.line)


def _is_script(source: SourceFile) -> bool:
    """Whether the file itself shows this, be it raw or already a summary."""
    if source.unread or format_by_path(source.path):
        return False
    text = normalise(source.text)
    return bool(language_of(source.path, text) or read_summary(text))


def check_lists(sources: Sequence[SourceFile]) -> None:
    """Refuse files with too many rules, tool servers or other entries, before the costly work of loading them."""
    # Such an upload is refused for its size.
    if sum(len(source.text) for source in sources) > MAX_UPLOAD_BYTES or len(sources) > MAX_FILES:
        return
    for source in sources:
        # Larger files are refused for their size, and one with fewer separators cannot be past a limit.
        if len(source.text) <= MAX_FILE_BYTES and sum(map(source.text.count, ",\n")) >= MAX_TOOL_SERVERS:
            _check_lists_in(source)


def _check_lists_in(source: SourceFile) -> None:
    path, text = clean_path(source.path), normalise(source.text)
    known = format_by_path(path)
    file = ConfigFile(SourceFile(path, known.keep(text) if known else text))
    # A file that cannot be parsed is reported when it is read.
    with suppress(InputError):
        identify(file)
    if file.format and formats()[file.format].is_starlark and text.count("prefix_rule(") > MAX_RULES:
        raise LimitError(f"there are more rules than the limit of {MAX_RULES:,}", file=path)
    for node in file.root.walk():
        if node.key in _SERVER_TABLES and len(node.entries) > MAX_TOOL_SERVERS:
            cause = f"there are more tool servers than the limit of {MAX_TOOL_SERVERS:,}"
            raise LimitError(cause, file=path, line=node.line)
        if isinstance(node.value, list | dict) and len(node.value) > MAX_RULES:
            cause = f"a list has more rules or other entries than the limit of {MAX_RULES:,}"
            raise LimitError(cause, file=path, line=node.line)
