from copy import copy
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest
from django.urls import reverse

from governance.accounts.encryption import digest
from governance.accounts.models import KEPT_FORMS_COOKIE, KeptForm, Role, User


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def get_login_redirect_url(self, request: HttpRequest) -> Any:
        """Leads to the user's kept form if there is one, also after a detour such as a password reset."""
        browser = digest(request.COOKIES.get(KEPT_FORMS_COOKIE, ""))
        kept = KeptForm.objects.filter(user=request.user.pk, browser=browser).last()
        return kept.get_absolute_url() if kept else super().get_login_redirect_url(request)

    def post_login(self, request: HttpRequest, user: User, **kwargs: Any) -> Any:
        """An engineer who came for no page in particular lands on their own deployments."""
        response = super().post_login(request, user, **kwargs)
        if user.role == Role.ENGINEER and response.get("Location") == reverse("overview"):
            response["Location"] = reverse("own_deployments")
        return response

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Counts wrong passwords for a user name, however the name and the Host header are spelled."""
        any_host = copy(request)
        any_host.get_host = lambda: "execmap"  # type: ignore[method-assign]
        # Upper case first, as PostgreSQL compares names, so that a dotless i counts as an i.
        super().pre_authenticate(any_host, username=credentials.get("username", "").upper().casefold())
