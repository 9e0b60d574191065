"""The forges that an admin has connected, and every repository found in them."""

from django.db import models


class Source(models.Model):
    name = models.SlugField(max_length=80, unique=True)

    def __str__(self) -> str:
        return self.name


class Repository(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="repositories")
    name = models.CharField(max_length=400)

    class Meta:
        verbose_name_plural = "repositories"

    def __str__(self) -> str:
        return self.name
