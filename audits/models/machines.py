"""The machines that report their own agents."""

from django.db import models


class Machine(models.Model):
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name
