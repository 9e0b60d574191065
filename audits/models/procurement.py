"""Products, evaluations of their configurations, and the baselines that reviewers wrote."""

from functools import cached_property
from typing import ClassVar, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from audits.agents.registry import AGENT_LABELS
from audits.core.assessment.expiry import as_of
from audits.core.assessment.results import Assessment, Judgement
from audits.core.boundary.digests import digest_of
from audits.models.base import Immutable
from audits.models.deployments import Deployment, Tier
from audits.models.seals import Sealed, SealedQuerySet
from governance.accounts.models import Role, User


class Product(models.Model):
    """Made when a deployment or an evaluation first names it. Letter case and spacing do not tell two apart."""

    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("product", args=[self.slug])

    @staticmethod
    def slug_for(name: str) -> str:
        plain = " ".join(name.casefold().split())
        slug = slugify(plain)
        # Where the slug would lose more than spaces, a digest keeps "C++" apart from "C#".
        return (
            slug
            if slug == plain.replace(" ", "-") and len(slug) <= 80
            else f"{slug[:70]}-{digest_of(plain)[:8]}".lstrip("-")
        )


class EvaluationQuerySet(SealedQuerySet["Evaluation"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(created_by=user) if user.role == Role.ENGINEER else self


class Evaluation(Sealed, Immutable):
    """A verdict on one configuration of a product. It says nothing of the vendor, or of any other configuration."""

    product = models.ForeignKey(Product, models.PROTECT, related_name="evaluations")
    name = models.CharField(max_length=200, blank=True)
    external_id = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=20, choices=list(AGENT_LABELS.items()))
    tier = models.CharField(max_length=10, choices=Tier)
    # Whether the organization's managed files, shared controls and answers were counted.
    inherits = models.BooleanField(default=False)
    # Pairs of a path and its redacted text.
    files = models.JSONField(blank=True)
    answers_json = models.TextField()
    # The dates and results of the tests that bore on it.
    evidence = models.JSONField(blank=True)
    # The vendor's remarks in a questionnaire, by question.
    notes = models.JSONField(blank=True)
    # The questionnaire's answers as the vendor typed them, by id.
    words = models.JSONField(default=dict, blank=True)
    # A sentence for each file that counted for nothing.
    not_read = models.JSONField(blank=True)
    assessment_json = models.TextField()
    # Of the analysis that assessed it. After an upgrade it is assessed again from its files and answers.
    analysis_stamp = models.CharField(max_length=64, blank=True, default="")
    read_again_at = models.DateTimeField(null=True, blank=True)
    first_verdict = models.CharField(max_length=20, blank=True, default="")
    # Covers what was sent, by which a retry is told from another use of the external id.
    fingerprint = models.CharField(max_length=64)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    deployments = models.ManyToManyField(Deployment, blank=True, related_name="evaluations")

    objects: ClassVar = EvaluationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id", "created_by"],
                condition=~models.Q(external_id=""),
                name="one_evaluation_of_an_external_id",
            )
        ]

    def __str__(self) -> str:
        return f"{self.product}: {self.name}" if self.name else str(self.product)

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.pk])

    @cached_property
    def assessment(self) -> Assessment:
        """As it was made, less what has run out since."""
        return as_of(Assessment.model_validate_json(self.assessment_json), timezone.now())

    @property
    def judgement(self) -> Judgement:
        assert self.assessment.judgement
        return self.assessment.judgement


class BaselineVersion(Sealed, Immutable):
    """The newest version of a slug is in force. One that has a shipped baseline's id replaces it for that tier."""

    slug = models.SlugField(max_length=60)
    version = models.PositiveIntegerField()
    name = models.CharField(max_length=100)
    summary = models.TextField(max_length=2_000, blank=True)
    tier = models.CharField(max_length=10, choices=Tier)
    categories = models.JSONField(blank=True)
    compositions = models.JSONField(blank=True)
    needs_observed = models.BooleanField(default=False)
    saved_by = models.CharField(max_length=150)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["slug", "version"]
        constraints = [models.UniqueConstraint(fields=["slug", "version"], name="one_baseline_of_a_version")]

    def __str__(self) -> str:
        return f"{self.name}, version {self.version}"
