"""Bearer tokens, and what a role may reach."""

from typing import Any, cast

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from governance.accounts.actions.tokens import note_token_use
from governance.accounts.models import Token, User, token_digest
from governance.accounts.scopes import allows


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        return self.owner_of(secret.strip())

    def owner_of(self, secret: str) -> tuple[User, Token]:
        if token := Token.objects.usable().select_related("user").filter(digest=token_digest(secret)).first():
            note_token_use(token)
            return token.user, token
        raise AuthenticationFailed("The token is unknown, expired or revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class WithinScope(IsAuthenticated):
    """Each view names its `scope`, and in `also_reads` any others whose data it holds.

    One that names none is closed to a narrowed token.
    """

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        resource, writing = getattr(view, "scope", ""), request.method not in SAFE_METHODS
        for name, writes in [(resource, writing), *((other, False) for other in getattr(view, "also_reads", ()))]:
            if not allows(cast(Token, request.auth).scopes, name, writing=writes):
                raise PermissionDenied(f"This token lacks the scope {name}:{'write' if writes else 'read'}.")
        return True


class ReadsDetails(WithinScope):
    message = "Procurement sees products and verdicts, but no configuration."

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and caller(request).reads_details


def reads_files(request: Request) -> bool:
    return caller(request).reads_details and allows(cast(Token, request.auth).scopes, "deployments", writing=False)


def caller(request: Request) -> User:
    return cast(User, request.user)
