"""A machine's folders, under the names that a report gives them: `~/...` in the home folder, `/...` elsewhere."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from audits.agents.registry import AGENTS
from audits.core.parsing.types import UnreadError, cause_of
from audits.sources.machine.report import SystemName


@dataclass(frozen=True)
class Disk:
    home: Path
    # The top of the system's folders. With None, nothing outside the home folder is opened.
    root: Path | None
    system: SystemName
    # The environment, where the home folder is that of the account that runs this. Only then may a link lead out of it.
    variables: Mapping[str, str] | None = None
    # Why something could not be read, a sentence each.
    problems: list[str] = field(default_factory=list)

    def glob(self, pattern: str) -> list[str]:
        start, folder = self._start_of(pattern)
        if folder is None:
            return []
        if start == pattern:
            return [pattern] if os.path.lexists(folder) else []
        found = sorted(folder.glob(pattern.removeprefix(f"{start}/")))
        paths = [f"{start}/{one.relative_to(folder).as_posix()}" for one in found]
        return [f"C:{path}" if path.startswith("/Program") else path for path in paths]

    def locate(self, path: str) -> Path | None:
        start, folder = self._start_of(path := path.removeprefix("C:"))
        return folder and folder / path.removeprefix(start).lstrip("/")

    def read(self, path: str, most: int) -> bytes | None:
        """At most that many bytes, or None where there is no such file. Raises UnreadError."""
        if not (found := self.locate(path)):
            return None
        target, within = Path(os.path.realpath(found)), self.home if path.startswith("~") else self.root
        if self.variables is None and not (within and target.is_relative_to(within)):
            raise UnreadError("it is a link out of the given folder, and is not followed")
        try:
            if not target.is_file():
                return None
            with target.open("rb") as stream:
                return stream.read(most)
        except OSError as error:
            raise UnreadError(cause_of(error)) from None

    def _start_of(self, path: str) -> tuple[str, Path | None]:
        """The start of the path that stands for a folder, and that folder."""
        for start, folder in (*self._moved(), ("~", self.home), ("", self.root)):
            if f"{path}/".startswith(f"{start}/"):
                return start, folder
        return "", None

    def _moved(self) -> Iterator[tuple[str, Path]]:
        variables = {name: value for name, value in (self.variables or {}).items() if value}
        for agent in AGENTS.values():
            for path, template in agent.on_machine.moved_by.items():
                with suppress(KeyError):
                    yield path, Path(template.format_map(variables))
