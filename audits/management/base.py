"""What execmap's own management commands share."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from governance.accounts.models import User

BAD_USE = 2


class ActionCommand(BaseCommand):
    """Works on a database that has never been served, and reports an action's refusal as bad use."""

    # The checks would load every page's code, which no command needs.
    requires_system_checks = ()

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.ensure_database()
        try:
            return super().execute(*args, **options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages), returncode=BAD_USE) from error

    def ensure_database(self) -> None:
        if not connection.introspection.table_names():
            call_command("migrate", verbosity=0)


def user_named(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise CommandError(f"There is no user {name}.", returncode=BAD_USE)
