"""What the models share: scoping to a user's teams, rows that never change, and rows that note when they did."""

from typing import Any, ClassVar, Self, TypeVar

from django.db import models
from django.utils import timezone

from audits.models.seals import SealedQuerySet
from governance.accounts.models import User

_Row = TypeVar("_Row", bound=models.Model)


class TeamScoped(SealedQuerySet[_Row]):
    """Rows that belong to a team. Every read for a user starts with `visible_to`."""

    team_path: ClassVar[str] = "deployment__team"

    def visible_to(self, user: User) -> Self:
        return self.of_teams(user.reads_teams)

    def of_teams(self, teams: list[int] | None) -> Self:
        """None stands for all teams."""
        return self if teams is None else self.filter(**{f"{self.team_path}__in": teams})


class Immutable(models.Model):
    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"A stored {self._meta.verbose_name} cannot be changed.")
        super().save(*args, **kwargs)


class StampedQuerySet(TeamScoped[_Row]):
    def update(self, **values: Any) -> int:
        return super().update(**{"updated_at": timezone.now(), **values})


class Stamped(models.Model):
    """Keeps `updated_at` current, also through `update` and `save(update_fields=...)`."""

    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if fields := kwargs.get("update_fields"):
            kwargs["update_fields"] = [*fields, "updated_at"]
        super().save(*args, **kwargs)
