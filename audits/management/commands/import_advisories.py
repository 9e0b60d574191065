from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from audits.actions.advisories import import_advisories, import_complete_export
from audits.core.advisories.reading import read_advisories
from audits.management.base import BAD_USE, ActionCommand
from audits.pipeline.actors import COMMAND_LINE
from audits.queries.exposure import whom_they_hit
from audits.reading import InputError


class Command(ActionCommand):
    help = "Take in OSV records from JSON files or zips, all or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path)
        parser.add_argument(
            "--complete",
            action="store_true",
            help="The files are OSV's whole export for the ecosystems in use, and so count as a refresh.",
        )

    def handle(self, *, files: list[Path], complete: bool, **_: Any) -> str:
        try:
            advisories = [one for file in files for one in read_advisories(file.name, file.read_bytes())]
        except (InputError, OSError) as error:
            raise CommandError(str(error), returncode=BAD_USE) from None
        take_in = import_complete_export if complete else import_advisories
        imported = take_in(advisories=advisories, source=", ".join(file.name for file in files), by=COMMAND_LINE)
        return f"{imported}\n{whom_they_hit(advisories)}"
