from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from audits.actions.sources import add_source
from audits.management.base import BAD_USE, ActionCommand
from audits.models import Source
from audits.pipeline.actors import COMMAND_LINE
from governance.accounts.models import Team


class Command(ActionCommand):
    help = "Add an organization on a forge, or a list of Git addresses, whose repositories execmap then reads."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--kind", required=True, choices=Source.Kind.values)
        parser.add_argument("--url", required=True, action="append", help="Repeat it for each address.")
        parser.add_argument("--team", required=True, help="The slug of the team that holds what has no owner.")
        parser.add_argument("--token-env", default="", metavar="VAR", help="The variable that holds the token.")
        parser.add_argument("--write-token-env", default="", metavar="VAR", help="The same, for pull requests.")

    def handle(self, *, name: str, kind: str, url: list[str], team: str, **options: Any) -> str:
        if not (default_team := Team.objects.filter(slug=team).first()):
            raise CommandError(f"There is no team {team}. Add it with add_team.", returncode=BAD_USE)
        add_source(
            name=name,
            kind=kind,
            urls=url,
            default_team=default_team,
            token_variable=options["token_env"],
            write_token_variable=options["write_token_env"],
            by=COMMAND_LINE,
        )
        return f"Added the source {name}. A running server syncs it shortly, or run sync_sources."
