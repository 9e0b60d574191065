import time
from argparse import ArgumentParser
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from django.core.management import CommandError
from django.utils import timezone
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from audits.actions import listing, syncing
from audits.actions.source_work import MOST_ATTEMPTS
from audits.management.base import BAD_USE, ActionCommand
from audits.models import Repository, Source
from audits.queries.sources import sources_with_progress
from governance.cli.terminal import printable

_FETCHED_AT_ONCE = 4
_LONGEST_WAIT = timedelta(minutes=15)


class Command(ActionCommand):
    help = "Sync one source, or all that are not paused. Exits 1 if a listing failed or was cut short."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?")

    def handle(self, *, name: str | None, **_: Any) -> None:
        sources = list(Source.objects.filter(name=name) if name else Source.objects.filter(is_active=True))
        if name and not sources:
            raise CommandError(f"There is no source {name}.", returncode=BAD_USE)
        if not sources:
            self.stdout.write("There is no source to sync. Add one with add_source.")
        problems = []
        for source in sources:
            self._list(source)
            self._read(source)
            problems += self._report(source)
        if problems:
            raise CommandError("\n".join(problems))

    def _list(self, source: Source) -> None:
        for _ in range(MOST_ATTEMPTS):
            if not self._wait_for_forge(source):
                return
            listing.list_source(source)
            source.refresh_from_db()
            if not source.is_slowed:
                return

    def _read(self, source: Source) -> None:
        """Threads fetch, so that waiting for the network overlaps. Only this one uses the database."""
        queued = source.repositories.filter(due_at__isnull=False)
        # A sync that was stopped may have left claims behind.
        total = queued.update(due_at=timezone.now())
        fetching: deque[tuple[syncing.Claim, Future[syncing.Fetched]]] = deque()
        console = Console(stderr=True)
        bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not total)
        with bar, ThreadPoolExecutor(_FETCHED_AT_ONCE) as threads:
            task = bar.add_task(source.name, total=total)
            while True:
                while len(fetching) < _FETCHED_AT_ONCE and (
                    claim := syncing.claim_next(syncing.due_repositories().filter(source=source))
                ):
                    fetching.append((claim, threads.submit(syncing.fetch, claim)))
                if fetching:
                    claim, future = fetching.popleft()
                    syncing.finish(claim, future.result)
                    bar.advance(task)
                    continue
                source.refresh_from_db()
                if not (queued.exists() and self._wait_for_forge(source)):
                    bar.update(task, completed=total - queued.count())
                    return
                # A running server's workers may have the last ones.
                time.sleep(0.2)

    def _wait_for_forge(self, source: Source) -> bool:
        """Waits as long as a rate limit asks. Returns False if that is too long."""
        wait = source.slowed_until - timezone.now()
        if timedelta() < wait <= _LONGEST_WAIT:
            self.stderr.write(f"{source}: waiting {wait.total_seconds():.0f} s for the server's rate limit.")
            time.sleep(wait.total_seconds())
        return wait <= _LONGEST_WAIT

    def _report(self, source: Source) -> list[str]:
        """Prints the outcome, and returns what kept the sync from being whole."""
        for name, error in source.repositories.filter(status="failed").order_by("name").values_list("name", "error"):
            self.stdout.write(printable(f"{name} failed: {error}".replace("\n", "; ")))
        counted = vars(sources_with_progress().get(pk=source.pk))
        counts = ", ".join(
            f"{counted[status]:,} {label.lower()}" for status, label in Repository.Status.choices if counted[status]
        )
        self.stdout.write(f"{source}: {counts or 'no repositories'}.")
        source.refresh_from_db()
        if source.is_slowed:
            return [f"{source}: the server's rate limit lasts until {source.slowed_until:%H:%M} UTC."]
        return [f"{source}: {source.error}"] if source.error else []
