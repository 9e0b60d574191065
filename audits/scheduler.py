"""Runs the tasks inside the server, where there is no Redis."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import close_old_connections, connection

from audits import tasks
from audits.models import Heartbeat
from audits.pipeline.heartbeats import claim

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1
# A request that waits for SQLite's write lock tries again every 100 ms.
_TURN_SECONDS, _GAP_SECONDS = 1, 0.11


class GivingWay:
    """Pauses between transactions. SQLite does not queue writers, so with no gap requests would never get the lock."""

    def __init__(self) -> None:
        self._turn_ends_at = 0.0

    def __call__(self, execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        if not sql.startswith("BEGIN") or time.monotonic() < self._turn_ends_at:
            return execute(sql, *more)
        time.sleep(_GAP_SECONDS)
        begun = execute(sql, *more)
        self._turn_ends_at = time.monotonic() + _TURN_SECONDS
        return begun


def start() -> None:
    """Starts a thread for each task. Every server process does, and they share the work as Celery's workers would."""
    # Apart, so that a slow receiver or feed does not hold up audits.
    syncing = (tasks.list_sources, tasks.sync_repository, tasks.sync_repository, tasks.run_campaigns)
    for step in (_audit, tasks.deliver, tasks.preview_plans, tasks.run_imports, tasks.refresh_advisories, *syncing):
        threading.Thread(target=_repeat, args=[step], name=step.__name__, daemon=True).start()


def _audit() -> bool:
    if claim(Heartbeat.SWEEP, every=timedelta(seconds=settings.SWEEP_SECONDS)):
        tasks.sweep()
    return tasks.take_audits()


def _repeat(step: Callable[[], bool | None]) -> None:
    if connection.vendor == "sqlite":
        connection.execute_wrappers.append(GivingWay())
    while True:
        try:
            more = step()
        except Exception:
            logger.exception("%s failed, and will run again.", step.__name__)
            more = False
        close_old_connections()
        time.sleep(0.05 if more else _POLL_SECONDS)
