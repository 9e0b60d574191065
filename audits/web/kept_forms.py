"""Keeps a form that is sent after its session has ended.

Once its user has signed in again, the form's own page opens with it filled in, until they send or discard it.
"""

from collections.abc import Callable
from itertools import chain, repeat
from secrets import token_urlsafe
from typing import Any, get_args

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from audits.core.boundary import Layer
from audits.pipeline.submissions import FORM_KEPT
from audits.reading import InputError, SourceFile, read_files
from audits.web.access import Request
from audits.web.form_fields import CSRF_FIELD, KEY_FIELD, KeptData, entered, page_of_form, shown_to
from audits.web.repeats import ALREADY_SENT, page_after_saving
from audits.web.views.common import form_page
from governance.accounts.encryption import decrypt, digest, encrypt
from governance.accounts.models import KEPT_FORMS_COOKIE, KeptForm

# The fields that hold a configuration file's text, each with the field that holds its path.
FILE_FIELDS = {"file_text": "file_path", "paste_text": "paste_path", "text": "path"}
PASSWORD_FIELDS = {"password", "again", "current", "token", "write_token"}
# A form with no values but these is only a button, so there is nothing to keep.
_BUTTON_FIELDS = {"seen", "do"}
_MOST_KEPT = 20


class KeptFormMiddleware(MiddlewareMixin):
    """Before the CSRF check, since signing in replaces the token that an open page holds."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if request.method == "GET":
            _restore(request)
        if request.method != "POST" or request.path.startswith("/api/") or not (user_id := shown_to(request.POST)):
            return None
        if request.user.pk == user_id:
            _forget_resent(request)
            # The signature shows what the token would. Django still checks the request's origin.
            data = request.POST.copy()
            data[CSRF_FIELD] = get_token(request)
            request.POST = data  # type: ignore[assignment]
        elif request.user.is_anonymous and KEY_FIELD in request.POST and getattr(view, "login_required", True):
            return _keep(request, user_id)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if hasattr(request, "kept_form"):
            add_never_cache_headers(response)
        return response


def _kept_forms(request: HttpRequest) -> dict[int, dict[str, Any]]:
    """The content of each form that this browser kept for this user, by its id, newest first."""
    if not (secret := request.COOKIES.get(KEPT_FORMS_COOKIE)) or request.user.is_anonymous:
        return {}
    own = KeptForm.objects.filter(user=request.user.pk, browser=digest(secret), kept_at__gt=timezone.now() - FORM_KEPT)
    return {one.pk: decrypt(one.content, secret) | {"url": one.get_absolute_url()} for one in own.order_by("-pk")}


def _restore(request: HttpRequest) -> None:
    """If a form was kept for this page, hands it to `form_data` and to the page's notice."""
    for kept in _kept_forms(request).values():
        if kept["address"] == request.get_full_path():
            data = KeptData(mutable=True)
            for name, values in kept["fields"].items():
                data.setlist(name, values)
            vars(request).update(kept_form=kept, kept_data=data, form_key=kept["key"])
            return


def _forget_resent(request: HttpRequest) -> None:
    for pk, kept in _kept_forms(request).items():
        if (kept["path"], kept["key"]) == (request.path, request.POST.get(KEY_FIELD)):
            KeptForm.objects.filter(pk=pk).delete()


def _keep(request: HttpRequest, user_id: int) -> HttpResponse:
    fields = entered(request.POST)
    if page := page_after_saving(request):
        messages.info(request, f"Your session has ended. {ALREADY_SENT}")
        return redirect_to_login(page)
    has_input = request.FILES or any(any(values) for name, values in fields.items() if name not in _BUTTON_FIELDS)
    if PASSWORD_FIELDS & fields.keys() or not has_input:
        messages.info(request, "Your session has ended, so nothing was saved. Sign in, then try again.")
        return redirect_to_login(page_of_form(request))
    redacted, lost = _with_redacted_files(fields)
    content = {
        "address": request.get_full_path(),
        "path": request.path,
        "key": request.POST.get(KEY_FIELD, ""),
        "fields": redacted,
        "lost": lost,
        "uploads": [one.name for _, uploads in request.FILES.lists() for one in uploads],
    }
    secret = request.COOKIES.get(KEPT_FORMS_COOKIE) or token_urlsafe()
    kept = KeptForm.objects.create(user_id=user_id, browser=digest(secret), content=encrypt(content, secret))
    KeptForm.objects.filter(pk__in=KeptForm.objects.filter(user=user_id).order_by("-pk")[_MOST_KEPT:]).delete()
    messages.info(request, "Your session has ended. What you entered is kept: sign in to carry on.")
    response = redirect_to_login(kept.get_absolute_url())
    response.set_cookie(
        KEPT_FORMS_COOKIE,
        secret,
        max_age=FORM_KEPT,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _with_redacted_files(fields: dict[str, list[str]]) -> tuple[dict[str, list[str]], list[str]]:
    """Each file is cut down to the text that saving it would store. Also lists those that could not be read."""
    layer = next((one for one in get_args(Layer) if [one] == fields.get("layer")), None)
    by_field = {
        name: [
            SourceFile(path.strip() or "pasted", text.replace("\r\n", "\n"), layer)
            for path, text in zip(chain(fields.get(FILE_FIELDS[name], []), repeat("")), fields[name], strict=False)
        ]
        for name in FILE_FIELDS
        if name in fields
    }
    redacted, lost = dict(fields), []
    for name, files in by_field.items():
        # Beside the form's other files, since a hook's script is known only by the settings that name it.
        together = {file.path: file for file in chain(*by_field.values(), files) if file.text.strip()}
        try:
            texts = {report.source.path: report.source.text for report in read_files(list(together.values())).files}
        except InputError:
            texts = {}
        kept = [texts.get(file.path, "") if together.get(file.path) == file else "" for file in files]
        lost += [file.path for file, text in zip(files, kept, strict=True) if file.text.strip() and not text]
        redacted[name] = kept
    return redacted, lost


@form_page
def kept_form(request: Request, pk: int) -> HttpResponse:
    """Leads to the page of a kept form. A POST discards the form first."""
    if not (kept := _kept_forms(request).get(pk)):
        messages.info(request, "No form is waiting. It was sent or discarded, has expired, or was another user's.")
        return redirect("overview")
    if request.method == "POST":
        KeptForm.objects.filter(pk=pk).delete()
    return redirect(kept["address"])
