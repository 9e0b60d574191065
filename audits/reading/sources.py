"""Turns an uploaded file, a zip or a folder on this machine into source files."""

import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from audits.core.parsing.decoding import decode, source_from
from audits.core.parsing.limits import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_UPLOAD_BYTES,
    TOO_LARGE,
    LimitError,
    check_file_size,
    check_upload_size,
)
from audits.core.parsing.paths import clean_path, layer_of
from audits.core.parsing.types import InputError, SourceFile, UnreadError, cause_of
from audits.core.parsing.zips import open_zip, require_plain
from audits.reading.places import reasons_to_pass_over
from audits.reading.registry import agent_folders, format_by_path, is_agents
from audits.reading.selection import MOST_OPENED, SKIPPED_FOLDERS, SKIPPED_PATHS, fit, may_be_configuration, select

# Samples and unrelated files are opened too, so this is above the limit on an upload.
_MOST_OPENED_ON_A_SERVER = 5 * MAX_FILES
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# Candidates that turn out to be something else are unpacked too, so this is above the limit on an upload.
_MAX_UNPACKED_BYTES = 3 * MAX_UPLOAD_BYTES
_LINK_OUT = "it is a link out of the scanned folder, and is not followed"
_MOST_UNREAD_FOLDERS = 10


def decode_upload(path: str, data: bytes) -> list[SourceFile]:
    return fit(_unpack(path, data, most_opened=_MOST_OPENED_ON_A_SERVER))


def _unpack(path: str, data: bytes, chosen: str = "", most_opened: int = MOST_OPENED) -> list[SourceFile]:
    """The file itself, or the files in it if it is a zip. Those may be more than one deployment holds."""
    path = clean_path(path)
    check_upload_size(1, len(data))
    if not data.startswith(_ZIP_SIGNATURES) and not path.lower().endswith(".zip"):
        check_file_size(path, len(data))
        # This refuses what is not text.
        decode(path, data)
        return [source_from(path, data)]
    return _read_zip(path, data, chosen, most_opened)


def _read_zip(path: str, data: bytes, chosen: str, most_opened: int) -> list[SourceFile]:
    with open_zip(path, data) as archive:
        files = _zip_files(path, archive, chosen, most_opened)
    if not files:
        raise InputError("the zip holds no configuration file of a known format", file=path)
    return files


def _zip_files(path: str, archive: zipfile.ZipFile, chosen: str, most_opened: int) -> list[SourceFile]:
    members = _members(archive)
    unpacked = 0

    def fetch(name: str, most: int) -> bytes | None:
        nonlocal unpacked
        if (member := members.get(name)) is None or unpacked > _MAX_UNPACKED_BYTES:
            return None
        require_plain(path, member)
        with archive.open(member) as stream:
            data = stream.read(most)
        unpacked += len(data)
        return data

    files = select(members, fetch, chosen, most_opened)
    if unpacked > _MAX_UNPACKED_BYTES:
        raise LimitError(f"the zip unpacks to more than the limit of {MAX_UPLOAD_BYTES >> 20} MiB", file=path)
    return files


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/").removeprefix("./")
        *folders, leaf = name.split("/")
        is_link = member.external_attr >> 28 == 0xA
        is_litter = leaf.startswith("._") or leaf in ("", ".DS_Store") or "__MACOSX" in folders
        if not (is_link or is_litter or ".." in folders):
            members[name] = member
    top = _wrapper(list(members))
    return {
        inner: member
        for name, member in members.items()
        if SKIPPED_FOLDERS.isdisjoint((inner := name.removeprefix(top)).split("/")[:-1])
        and not SKIPPED_PATHS.search(inner)
    }


def _wrapper(names: list[str]) -> str:
    """The one folder that holds everything, unless it says what its files are, as .claude and etc do."""
    top = names[0].partition("/")[0] + "/" if names else ""
    if top.startswith(".") or not all(name.startswith(top) for name in names):
        return ""
    for name in filter(may_be_configuration, names):
        inner = name.removeprefix(top)
        if layer_of(name) != "project" and layer_of(inner) == "project":
            return ""
        if format_by_path(name) and not format_by_path(inner):
            return ""
    return top


def read_folder(path: Path, chosen: str = "") -> list[SourceFile]:
    """The configuration in a folder, file or zip. Nothing outside it is opened. `chosen` is never a sample folder."""
    try:
        if path.is_dir():
            return _read_tree(path.resolve(), chosen)
        if path.exists() and not path.is_file():
            raise InputError("this is neither a file nor a folder", file=str(path))
        with path.open("rb") as stream:
            data = stream.read(MAX_UPLOAD_BYTES + 1)
    except OSError as error:
        raise InputError(cause_of(error), file=str(error.filename or path)) from None
    placed = path_prefix(path.parent.resolve()) + path.name
    # A file that is asked for by name counts, also under a name that the agent would not look for.
    return _unpack(path.name if reasons_to_pass_over([placed]) else placed, data, chosen)


def _read_tree(root: Path, chosen: str) -> list[SourceFile]:
    prefix = path_prefix(root)

    def fetch(name: str, most: int) -> bytes | None:
        target = Path(os.path.realpath(root / name.removeprefix(prefix)))
        if not name.startswith(prefix) or name.startswith(("/", "../"), len(prefix)):
            return None
        if not target.is_relative_to(root):
            raise UnreadError(_LINK_OUT)
        try:
            if not target.is_file():
                return None
            with target.open("rb") as stream:
                data = stream.read(most)
        except OSError as error:
            raise UnreadError(cause_of(error)) from None
        if len(data) > MAX_FILE_BYTES:
            raise UnreadError(TOO_LARGE)
        return data

    unread: dict[str, str] = {}
    return with_unread_folders(select(list(_walk(root, prefix, unread)), fetch, chosen), unread)


def with_unread_folders(files: list[SourceFile], unread: dict[str, str]) -> list[SourceFile]:
    """Adds the folders that could not be looked into, each with its cause: all of the agents', and a few others."""
    folders = sorted(unread.keys() - {file.path for file in files}, key=lambda path: (not is_agents(path), path))
    room = max(min(MAX_FILES - len(files), _MOST_UNREAD_FOLDERS), sum(map(is_agents, folders)))
    return files + [SourceFile(path, "", unread=unread[path]) for path in folders[:room]]


def path_prefix(folder: Path) -> str:
    """What to keep of the folder's own path, where that tells the format or the layer of the files in it."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (Path.home raises where there is none)
    usual = agent_folders()
    if folder == home:
        return "~/"
    if folder.is_relative_to(home) and (inside := f"~/{folder.relative_to(home).as_posix()}/") in usual:
        return inside
    if layer_of(absolute := f"{folder.as_posix()}/") == "managed":
        return absolute
    return f"{folder.name}/" if folder.name.startswith(".") and f"{folder.name}/" in usual else ""


def _walk(root: Path, prefix: str, unread: dict[str, str]) -> Iterator[str]:
    """Each folder that cannot be looked into goes into `unread`, with the cause."""
    pending = [(str(root), prefix, False)]
    while pending:
        folder, shown, through_link = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            if folder == str(root):
                raise
            if not isinstance(error, NotADirectoryError | FileNotFoundError):
                unread[shown.rstrip("/")] = cause_of(error)
            continue
        for entry in entries:
            is_link = entry.is_symlink()
            if is_link or not entry.is_dir():
                yield shown + entry.name
            if entry.name in SKIPPED_FOLDERS or not (is_link or entry.is_dir()):
                continue
            inner = f"{shown}{entry.name}/"
            if SKIPPED_PATHS.search(inner):
                continue
            if not is_link or (not through_link and _follows(root, entry, inner)):
                pending.append((entry.path, inner, through_link or is_link))
            elif _hides_configuration(root, entry, inner):
                unread[shown + entry.name] = _LINK_OUT


def _follows(root: Path, link: os.DirEntry[str], shown: str) -> bool:
    """A link such as .claude -> config/claude is followed, if it stays inside and does not lead back up."""
    target = Path(os.path.realpath(link.path))
    return "/." in f"/{shown}" and target.is_relative_to(root) and not Path(link.path).is_relative_to(target)


def _hides_configuration(root: Path, link: os.DirEntry[str], shown: str) -> bool:
    return is_in_agents_folder(shown) and not Path(os.path.realpath(link.path)).is_relative_to(root)


def is_in_agents_folder(path: str) -> bool:
    return any(f"/{folder}" in f"/{path}" for folder in agent_folders())
