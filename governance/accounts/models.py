"""Teams, users with their roles, invitations and API tokens."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from governance.accounts.scopes import scope_words

KEPT_FORMS_COOKIE = "execmap_forms"


class Role(models.TextChoices):
    ADMIN = "admin"
    SECURITY = "security"
    AUDITOR = "auditor"
    PROCUREMENT = "procurement"
    ENGINEER = "engineer"


ROLE_MEANINGS = {
    Role.ADMIN: "Does everything, and manages teams and users",
    Role.SECURITY: "Reads and changes every deployment, reviews and approves",
    Role.AUDITOR: "Reads everything, changes nothing",
    Role.PROCUREMENT: "Sees products and verdicts, but no configuration",
    Role.ENGINEER: "Reads and changes their own teams' deployments",
}


class TeamQuerySet(models.QuerySet["Team"]):
    def visible_to(self, user: "User") -> "TeamQuerySet":
        return self.filter(members=user) if user.role == Role.ENGINEER else self

    def writable_by(self, user: "User") -> "TeamQuerySet":
        return self.visible_to(user) if user.can_write else self.none()


class Team(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=100)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name", "slug"]

    def __str__(self) -> str:
        return self.name


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=20, choices=Role)
    teams = models.ManyToManyField(Team, related_name="members", blank=True)
    is_active = models.BooleanField(default=True)
    # A session holds only while this stays as it was at sign-in.
    session_epoch = models.PositiveIntegerField(default=0)
    # Both are empty for a local account.
    oidc_issuer = models.CharField(max_length=500, blank=True)
    oidc_subject = models.CharField(max_length=255, blank=True)
    # Set where the provider's groups, and no admin, made them inactive. Then groups can also bring them back.
    lost_groups_at = models.DateTimeField(null=True, blank=True)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="username_in_any_case", violation_error_message="That user name is taken."
            ),
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="known_role"),
            models.UniqueConstraint(
                fields=["oidc_issuer", "oidc_subject"],
                condition=~models.Q(oidc_subject=""),
                name="one_user_an_identity",
            ),
        ]

    def get_session_auth_hash(self) -> str:
        return salted_hmac("execmap.session", f"{self.session_epoch}:{self.password}", algorithm="sha256").hexdigest()

    @property
    def is_local(self) -> bool:
        return not self.oidc_subject

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def is_reviewer(self) -> bool:
        return self.role in (Role.ADMIN, Role.SECURITY)

    @property
    def can_write(self) -> bool:
        return self.is_reviewer or self.role == Role.ENGINEER

    @property
    def reads_everything(self) -> bool:
        return self.is_reviewer or self.role == Role.AUDITOR

    @property
    def reads_details(self) -> bool:
        """Whether they may see more of a deployment than its product and verdict."""
        return self.role != Role.PROCUREMENT

    @cached_property
    def team_ids(self) -> list[int]:
        """The ids of the user's teams. Filtering by ids, not by a subquery, lets the database pick the best index."""
        return list(self.teams.order_by().values_list("pk", flat=True))

    @property
    def reads_teams(self) -> list[int] | None:
        """The teams whose details they may see. None stands for all."""
        return None if self.reads_everything else self.team_ids if self.reads_details else []

    def join_only(self, teams: Iterable[Team]) -> None:
        self.teams.set(teams)
        vars(self).pop("team_ids", None)

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        vars(self).pop("team_ids", None)
        super().refresh_from_db(*args, **kwargs)


def token_digest(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def opened_by(self, secret: str) -> "InvitationQuerySet":
        return self.filter(digest=token_digest(secret), expires_at__gt=timezone.now())


class Invitation(models.Model):
    """An offer of a local account. Only the digest of its link's secret is kept."""

    email = models.EmailField()
    role = models.CharField(max_length=20, choices=Role)
    teams = models.ManyToManyField(Team, related_name="+", blank=True)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(User, models.PROTECT, related_name="invitations")
    expires_at = models.DateTimeField()

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.email

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class TokenQuerySet(models.QuerySet["Token"]):
    def usable(self) -> "TokenQuerySet":
        return self.filter(revoked_at=None, expires_at__gt=timezone.now(), user__is_active=True)

    def visible_to(self, user: User) -> "TokenQuerySet":
        return self if user.is_reviewer else self.filter(user=user)


class Token(models.Model):
    """An API token, which acts as its user. Only its digest is kept."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    # Its first characters, by which a person can tell it from others.
    hint = models.CharField(max_length=20)
    digest = models.CharField(max_length=64, unique=True)
    # Empty for all that its user can do. See governance.accounts.scopes.
    scopes = models.JSONField(default=list, blank=True)
    trusted_for_probes = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def rights(self) -> str:
        return "; ".join(map(scope_words, self.scopes)) or "All that its user can do"

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at <= timezone.now() else "active"


class Submission(models.Model):
    """A form that changed something. It commits with that change, so the same form cannot make it twice."""

    # A keyed hash of the form's random key, its address and its content.
    digest = models.CharField(max_length=64, primary_key=True)
    # Which of several identical requests made the change.
    request_id = models.UUIDField()
    saved_at = models.DateTimeField(default=timezone.now, db_index=True)
    # These are set once the view has answered. The user is whoever was signed in by then.
    answered = models.BooleanField(default=False)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    redirect_to = models.TextField(blank=True)
    # It may show a secret, so it is encrypted with a key that only the same request can give, and soon erased.
    reply = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.digest


class KeptForm(models.Model):
    """A form that was sent after its user's session had ended. It waits for them to sign in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # A keyed hash of the cookie that holds the key to `content`.
    browser = models.CharField(max_length=64)
    content = models.TextField()
    kept_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Kept form {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("kept_form", args=[self.pk])
