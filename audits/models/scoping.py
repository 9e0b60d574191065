"""The one way in to a team's rows."""

from typing import ClassVar, Self, TypeVar

from django.db import models

from governance.accounts.models import User

_Row = TypeVar("_Row", bound=models.Model)


class TeamScoped(models.QuerySet[_Row]):
    """Rows that say how a deployment is configured or how it stands."""

    team_path: ClassVar[str] = "deployment__team"

    def visible_to(self, user: User) -> Self:
        return self.of_teams(user.reads_teams)

    def of_teams(self, teams: list[int] | None) -> Self:
        """For a prepared query, which takes `user.reads_teams` as a value."""
        if teams is None:
            return self
        return self.filter(**{f"{self.team_path}__in": teams}) if teams else self.none()
