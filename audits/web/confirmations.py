"""Makes every form answer: where a view redirects without a word, the next page says what the log recorded."""

from collections.abc import Callable, Sized
from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from audits.models import Event

# These follow from what a user asked for, and are logged after it.
_CONSEQUENCES = ("audit.taken", "revision.added")


class ConfirmationMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST" or not request.user.is_authenticated:
            return self.get_response(request)
        started, waiting = timezone.now(), _count_messages(request)
        response = self.get_response(request)
        if response.status_code == 302 and request.user.is_authenticated and _count_messages(request) == waiting:
            latest = Event.objects.filter(user=request.user).exclude(action__in=_CONSEQUENCES).first()
            if latest and latest.at >= started:
                messages.success(request, f"{latest.summary.rstrip('.')}.")
            elif "seen" in request.POST:
                # Only a form that edits or decides names a version, and each such change is logged.
                messages.info(request, "Nothing was changed.")
        return response


def _count_messages(request: HttpRequest) -> int:
    """Counting leaves them unread."""
    return len(cast(Sized, messages.get_messages(request)))
