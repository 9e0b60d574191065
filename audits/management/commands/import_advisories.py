from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from audits.actions.actors import COMMAND_LINE
from audits.actions.advisories import import_advisories
from audits.advisories import read_advisories
from audits.importers import InputError
from audits.management.base import BAD_USE, ActionCommand


class Command(ActionCommand):
    help = "Take in OSV records from JSON files or zips, all or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path)

    def handle(self, *, files: list[Path], **_: Any) -> str:
        try:
            advisories = [one for file in files for one in read_advisories(file.name, file.read_bytes())]
        except (InputError, OSError) as error:
            raise CommandError(str(error), returncode=BAD_USE) from None
        result = import_advisories(
            advisories=advisories, source=", ".join(file.name for file in files), by=COMMAND_LINE
        )
        return str(result)
