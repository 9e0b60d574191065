from typing import Any

from django.http import Http404
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from audits.api.authentication import caller
from audits.api.fields import check_rule, refuse_repeats
from audits.models import Deployment
from audits.queries.deployments import get_team

_LONGEST_ID = 19


class Pagination(CursorPagination):
    """Oldest first, so that rows which are added meanwhile come last and none is skipped."""

    ordering = "id"
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 500

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        """Every list comes through here. A filter that is misspelt or empty would otherwise select every row."""
        filters = view.filterset_class.base_filters if hasattr(view, "filterset_class") else ()
        if hasattr(view, "query_serializer"):
            filters = view.query_serializer().fields
        known = {*filters, self.cursor_query_param, self.page_size_query_param}
        faults = {
            name: "This may not be blank." if name in known else "There is no such filter."
            for name, value in list(request.query_params.items())[:20]
            if name not in known or not str(value).strip()
        }
        if faults:
            raise ValidationError(faults)
        refuse_repeats(request)
        page = super().paginate_queryset(queryset, request, view)
        if not page:
            _check_names(request)
        return page

    def get_page_size(self, request: Request) -> int:
        given = request.query_params.get(self.page_size_query_param, str(self.page_size)).strip()
        if not (_is_number(given) and int(given)):
            raise ValidationError({"page_size": f"Give a whole number from 1 to {self.max_page_size}."})
        return min(int(given), self.max_page_size)

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        position: Any = cursor and cursor.position
        if position is not None and not _is_number(position):
            raise NotFound(self.invalid_cursor_message)
        return cursor


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) <= _LONGEST_ID


def _check_names(request: Request) -> None:
    """A misspelt name must not pass for a clean result. Another team's name is refused in the same words."""
    user, given = caller(request), {name: str(value).strip() for name, value in request.query_params.items()}
    if "rule" in given:
        check_rule(given["rule"])
    try:
        within = {"team": get_team(user, given["team"])} if "team" in given else {}
    except Http404:
        raise NotFound("team: There is no such team, or you are not in it.") from None
    if (
        "deployment" in given
        and not Deployment.objects.listed_for(user).filter(slug=given["deployment"], **within).exists()
    ):
        raise NotFound("deployment: There is no such deployment, or you are not in its team.")
