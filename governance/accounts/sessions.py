"""Django's own sessions and allauth's own backend, with the two queries of every page prepared."""

from datetime import datetime
from typing import Any

from allauth.account.auth_backends import AuthenticationBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from governance.accounts.models import User
from governance.prepared import prepared


@prepared
def _sessions(*, key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)


@prepared
def _active_users(*, pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk, is_active=True).order_by()


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        found = _sessions(key=self.session_key or "", now=timezone.now())
        return self.decode(found[0].session_data) if found else super().load()


class Backend(AuthenticationBackend):  # type: ignore[misc]
    def get_user(self, user_id: int) -> User | None:
        return next(iter(_active_users(pk=user_id)), None)
