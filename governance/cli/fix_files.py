"""Plans the fixes for a scan, and reads and writes the real files under PATH."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from audits.core.catalog import load_catalog
from audits.core.fixes.edits import Edit
from audits.core.fixes.toolchains import REGISTRY_FILES, Project, project_of
from audits.core.parsing.decoding import decode_anything
from audits.core.parsing.types import cause_of
from audits.fixing import FixTarget, apply_to_bytes, edits_by_file, file_diff
from audits.fixing.diffs import FileDiff
from audits.reading import InputError, files_of
from audits.reading.sources import path_prefix
from governance.cli.report import Report

# A lock file names its registry in its first entries.
_MOST_READ = 1 << 20


class PatchedFile(NamedTuple):
    # As a reading names it, and from PATH.
    name: str
    relative: str
    place: Path
    # None for a new file.
    old: bytes | None
    new: bytes

    @property
    def diff(self) -> FileDiff:
        old, new = decode_anything(self.old or b""), decode_anything(self.new)
        found = file_diff(self.name, None if self.old is None else old, new, shown_as=self.relative)
        return found._replace(applies=found.applies and new.encode(errors="replace") == self.new)


def targets_of(report: Report) -> list[FixTarget]:
    baselines = load_catalog().baselines
    return [
        FixTarget(
            [file.source for file in files_of(one.reading, one.agent)],
            one.agent,
            baselines[one.tier] if one.tier else None,
            one.boundary.agent.version,
        )
        for one in report.deployments
    ]


class Checkout:
    """PATH on disk: a folder, or one file."""

    def __init__(self, path: Path) -> None:
        self.only_file = None if path.is_dir() else path.name
        self.root = (path if path.is_dir() else path.parent).resolve()

    def relative(self, name: str) -> str | None:
        """The file that a reading calls `name`. None where it is outside PATH, or behind a link."""
        prefix = path_prefix(self.root)
        inner = name.removeprefix(prefix)
        if not (inner == self.only_file if self.only_file else name.startswith(prefix)):
            return None
        place = self.root / inner
        return inner if Path(os.path.realpath(place)) == place and place.is_relative_to(self.root) else None

    def may_write(self, name: str) -> bool:
        return self.relative(name) is not None

    def project(self, folders: Iterable[str], own_settings: Iterable[str] = ()) -> Project:
        """From the files at the top and in `folders`. `own_settings` are texts that name the user's registries."""
        names, texts = set[str](), list(own_settings)
        for folder in () if self.only_file else sorted({".", *folders}):
            with suppress(OSError):
                names.update(entry.name for entry in (self.root / folder).iterdir())
            for place in (self.root / folder / name for name in REGISTRY_FILES):
                with suppress(OSError):
                    if place.resolve().is_relative_to(self.root) and place.is_file():
                        with place.open(encoding="utf-8", errors="replace") as stream:
                            texts.append(stream.read(_MOST_READ))
        return project_of(names, texts)

    def patched(self, edits: Sequence[Edit]) -> list[PatchedFile]:
        files = []
        for name, own in sorted(edits_by_file(edits).items()):
            if (relative := self.relative(name)) is None:
                raise InputError("it is behind a link, or outside the path", file=name)
            place = self.root / relative
            old = _contents(place)
            files.append(PatchedFile(name, relative, place, old, apply_to_bytes(old or b"", own)))
        return files

    def write(self, files: Sequence[PatchedFile]) -> None:
        """Each file is drafted beside itself before any is replaced, so that a full disk changes none."""
        try:
            with ExitStack() as stack:
                drafts = []
                for file in files:
                    if not self.may_write(file.name) or _contents(file.place) != file.old:
                        raise InputError("it changed while it was being fixed; nothing was written", file=file.relative)
                    file.place.parent.mkdir(parents=True, exist_ok=True)
                    folder = stack.enter_context(tempfile.TemporaryDirectory(dir=file.place.parent, prefix=".execmap-"))
                    drafts.append(draft := Path(folder, "draft"))
                    with draft.open("wb") as stream:
                        stream.write(file.new)
                        stream.flush()
                        os.fsync(stream.fileno())
                    if file.old is not None:
                        shutil.copymode(file.place, draft)
                for file, draft in zip(files, drafts, strict=True):
                    draft.replace(file.place)
        except OSError as error:
            raise InputError(f"cannot be written: {cause_of(error)}", file=file.relative) from None


def _contents(place: Path) -> bytes | None:
    try:
        return place.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot be read: {cause_of(error)}", file=str(place)) from None
