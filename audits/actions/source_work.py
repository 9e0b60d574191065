"""What the workers that talk to a source share: listing it, reading its repositories, and sending a campaign."""

from datetime import timedelta

from django.utils import timezone

from audits.models import Source

# How long a worker may be silent before another takes its work.
CLAIM = timedelta(minutes=10)
MOST_ATTEMPTS = 5


def slow_down(source: Source, wait: timedelta) -> None:
    until = timezone.now() + wait
    Source.objects.filter(pk=source.pk, slowed_until__lt=until).update(slowed_until=until)


def describe_bug(error: Exception) -> str:
    """Without the error's own text, which may quote a file or a token."""
    return f"execmap failed with {type(error).__name__}. The server's log has the details."
