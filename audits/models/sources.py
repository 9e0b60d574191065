"""The forges that an admin has connected, and every repository found in them."""

from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from audits.models.base import TeamScoped
from audits.models.deployments import Deployment
from governance.accounts.models import Team


class Source(models.Model):
    class Kind(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea or Forgejo"
        GIT = "git", "A list of Git addresses"

    name = models.SlugField(max_length=80, unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.GIT)
    # Organizations on one forge, or Git addresses.
    urls = models.JSONField(default=list, blank=True)
    # It holds what has no owner. Null stands for the team "Unassigned".
    default_team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    adds_teams = models.BooleanField(default=False)
    include = models.JSONField(default=list, blank=True)
    exclude = models.JSONField(default=list, blank=True)
    # Each token is stored encrypted, or named by a variable. Sync never uses the one that can write.
    encrypted_token = models.TextField(blank=True, default="")
    token_variable = models.CharField(max_length=100, blank=True, default="")
    encrypted_write_token = models.TextField(blank=True, default="")
    write_token_variable = models.CharField(max_length=100, blank=True, default="")

    is_active = models.BooleanField(default=True)
    interval_minutes = models.PositiveIntegerField(default=60)
    next_sync_at = models.DateTimeField(default=timezone.now)
    # In the future while a worker is listing its repositories.
    claimed_until = models.DateTimeField(default=timezone.now)
    # The forge has asked for no requests before then.
    slowed_until = models.DateTimeField(default=timezone.now)
    # The end of the last whole listing.
    listed_at = models.DateTimeField(null=True, blank=True)
    # Why the last listing failed.
    error = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_token(self) -> bool:
        return bool(self.encrypted_token or self.token_variable)

    @property
    def has_write_token(self) -> bool:
        return bool(self.encrypted_write_token or self.write_token_variable)

    @property
    def is_slowed(self) -> bool:
        return self.slowed_until > timezone.now()


class RepositoryQuerySet(TeamScoped["Repository"]):
    def of_teams(self, teams: list[int] | None) -> Self:
        """A team also sees another's repository in which it has a deployment."""
        if teams is None:
            return self
        with_theirs = Deployment.objects.filter(team__in=teams, repository__isnull=False).values("repository")
        return self.filter(models.Q(team__in=teams) | models.Q(pk__in=with_theirs))

    def covered(self) -> Self:
        """Those that a sync reads."""
        return self.filter(status__in=Repository.COVERED)


class Repository(models.Model):
    class Status(models.TextChoices):
        AGENTS = "agents", "With agents"
        NO_AGENTS = "no_agents", "No agents"
        FAILED = "failed"
        WAITING = "waiting", "Not read yet"
        EXCLUDED = "excluded"
        GONE = "gone", "No longer listed"

    COVERED = (Status.AGENTS, Status.NO_AGENTS, Status.FAILED, Status.WAITING)

    source = models.ForeignKey(Source, models.PROTECT, related_name="repositories")
    name = models.CharField(max_length=400)
    # The forge's id, which a new name does not change. In a list of addresses, its address.
    key = models.CharField(max_length=500, default="")
    # What `execmap push` calls it, such as `github.com/acme/shop`.
    place = models.CharField(max_length=500, default="", db_index=True)
    # What a clone may call it instead: by its ssh address, and by its previous name.
    other_place = models.CharField(max_length=500, blank=True, default="", db_index=True)
    former_place = models.CharField(max_length=500, blank=True, default="", db_index=True)
    # The rest of what the forge listed, such as its addresses, default branch and topics.
    listing = models.JSONField(default=dict)
    listed_at = models.DateTimeField(default=timezone.now)
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")

    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True, default="")
    commit = models.CharField(max_length=64, blank=True, default="")
    # A digest of all else that its last reading rested on. While both stay the same, it is not fetched again.
    read_with = models.CharField(max_length=64, blank=True, default="")
    synced_at = models.DateTimeField(null=True, blank=True)

    # Null unless it waits to be read. A worker claims it by moving this ahead, so a killed one loses its claim.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    objects: ClassVar = RepositoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "repositories"
        constraints = [
            models.UniqueConstraint(fields=["source", "key"], condition=~models.Q(key=""), name="one_row_of_a_key")
        ]
        indexes = [
            models.Index(fields=["source", "key"], name="repositories_by_key"),
            models.Index(fields=["status", "name"], name="repositories_by_status"),
        ]

    def __str__(self) -> str:
        return self.name


class Discovery(models.Model):
    """How a sync chose a deployment's team, and whether its files are still there."""

    class TeamFrom(models.TextChoices):
        PERSON = "person", "a person"
        MANIFEST = "manifest", "execmap.yaml"
        CODEOWNERS = "codeowners", "CODEOWNERS"
        FORGE = "forge", "the forge's teams"
        TOPIC = "topic", "a topic"
        DEFAULT = "default", "the source's default"

    deployment = models.OneToOneField(Deployment, models.CASCADE, primary_key=True, related_name="discovery")
    team_from = models.CharField(max_length=10, choices=TeamFrom, default=TeamFrom.PERSON, db_index=True)
    # Of one without an owner: the names that its repository gives, and that no team has.
    unknown_owners = models.JSONField(default=list)
    gone_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # The lifecycle to which it returns with its files. Empty unless it was retired because they had gone.
    retired_from = models.CharField(max_length=10, blank=True)
    # A reviewer has chosen to keep it without its files.
    is_kept = models.BooleanField(default=False)
    # The commits that its last push named. They are never shown, since knowing one proves access to the repository.
    pushed_commits = models.JSONField(default=list)

    objects = TeamScoped["Discovery"].as_manager()

    class Meta:
        verbose_name_plural = "discoveries"

    def __str__(self) -> str:
        return f"Discovery of deployment {self.pk}"
