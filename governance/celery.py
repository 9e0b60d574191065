"""The Celery app. The database holds all work and every due date; a task only says that it is time to look."""

import logging
import os
import time

from celery import Celery, signals
from django.conf import settings
from django.db import OperationalError, close_old_connections

from governance.outages import disconnect

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "governance.settings")

app = Celery("execmap", include=["audits.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


def _wait_until_ready(**_: object) -> None:
    # SystemExit, because Celery logs any other exception from a signal and goes on.
    if not settings.REDIS_URL:
        raise SystemExit("execmap: Celery needs REDIS_URL. Without it, `execmap serve` runs the tasks itself.")
    said = None
    while obstacle := _waiting_for():
        if obstacle != said:
            logger.warning("Waiting for %s", said := obstacle)
        time.sleep(1)


def _waiting_for() -> str | None:
    from governance.health import is_migrated  # It needs the models, which are not loaded at import.

    try:
        migrated = is_migrated()
    except OperationalError as error:
        return f"the database: {error}"
    finally:
        disconnect()
    return None if migrated else "migrations, which `execmap serve` applies."


def _start_beat(**_: object) -> None:
    _wait_until_ready()
    # Its first task goes out only after one whole period.
    _mark_alive()
    signals.after_task_publish.connect(_mark_alive)


def _mark_alive(**_: object) -> None:
    """Sets a file's time five periods ahead. The container's health check passes until that time."""
    path, until = settings.DATA_DIR / "beat-alive", time.time() + 5 * settings.SWEEP_SECONDS
    path.touch()
    os.utime(path, (until, until))


def _keep_our_logging(**_: object) -> None:
    """With a receiver for this signal, Celery leaves the log as the settings made it."""


signals.setup_logging.connect(_keep_our_logging)
signals.celeryd_init.connect(_wait_until_ready)
signals.beat_init.connect(_start_beat)
# As after a request: the connection goes back to the pool, which checks it before its next use.
signals.task_postrun.connect(close_old_connections)
