"""The Findings page, one group of findings across deployments, and one finding."""

from collections.abc import Iterable, Sequence

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from audits.actions import acceptances
from audits.actions import findings as actions
from audits.actions.findings import close_failure
from audits.core.assessment.changes import finding_name
from audits.core.assessment.findings import FAILED_TEST
from audits.core.assessment.wording import listing
from audits.core.boundary.base import storable
from audits.fixing import WHO
from audits.models import Acceptance, Finding
from audits.models.findings import FindingQuerySet
from audits.pipeline.versions import ChangedError
from audits.queries import findings as queries
from audits.queries.catalog import current_catalog
from audits.queries.deployments import can_change
from audits.queries.evidence import probe_fixes
from audits.queries.patches import patch_for
from audits.web.access import Request, detail_readers, writers
from audits.web.form_fields import form_data
from audits.web.forms.base import refusals_into
from audits.web.forms.findings import FindingActionForm, FindingFilterForm, FindingTrackingForm
from audits.web.versions import seen, versioned
from audits.web.views.common import form_page, ids_in, page_of, sent, ticked

MOST_AT_ONCE = 2000
_MOST_ASKED_SHOWN = 5


def _joined_ids(requests: Iterable[int]) -> str:
    """A page sends back the ids of the requests that it showed, in one field, since a form has only so many."""
    return " ".join(map(str, requests))


def _act(request: Request, form: FindingActionForm, chosen: FindingQuerySet) -> bool:
    """Does what the pressed button says to the chosen findings, and says whether that worked."""
    if form.is_bound:
        writers.check(request.user)
    if not form.is_valid():
        return False
    with refusals_into(form):
        found = list(chosen[: MOST_AT_ONCE + 1])
        if not found and "chosen" in request.POST:
            raise ValidationError(
                f"What you ticked is no longer listed. Tick from 1 to {MOST_AT_ONCE:,} of those that are."
            )
        if not 0 < len(found) <= MOST_AT_ONCE:
            raise ValidationError(f"Tick from 1 to {MOST_AT_ONCE:,} findings. The filters can narrow a large group.")
        with transaction.atomic():
            outcome = _run_button(request, form, found)
            if form.cleaned_data["text"] and request.POST.get("do") != "comment":
                actions.comment_on_findings(findings=found, text=form.cleaned_data["text"], by=request.user)
                outcome += " Your comment was added."
        messages.success(request, outcome)
        return True
    return False


def _run_button(request: Request, form: FindingActionForm, found: Sequence[Finding]) -> str:
    given, user, button = form.cleaned_data, request.user, request.POST.get("do")
    version = seen(request)
    these = f"{len(found):,} finding{pluralize(len(found))}"
    if button == "assign":
        actions.assign_findings(findings=found, assignee=given["assignee"], seen=version, by=user)
        return f"Assigned {these}."
    if button == "comment":
        actions.comment_on_findings(findings=found, text=given["text"], by=user)
        return f"Commented on {these}."
    if button == "request":
        acceptances.request_acceptances(
            findings=found, reason=given["reason"], ends_at=given["ends_at"], seen=version, by=user
        )
        return f"Asked to accept {these}. It counts once another reviewer approves."
    if button == "close":
        for one in found:
            close_failure(finding=one, reason=request.POST.get("why_closed", ""), seen=version, by=user)
        return "Closed the failed test. It comes back if the control does."
    if button == "withdraw":
        return _withdraw(request, found)
    if button not in ("approve", "reject"):
        raise ValidationError("Press one of the buttons.")
    return _decide(request, found, approve=button == "approve", note=given["note"])


def _withdraw(request: Request, found: Sequence[Finding]) -> str:
    """Requests go first, so that withdrawing an extension leaves the approved acceptance standing."""
    live = queries.acceptances_of(found).live().select_related("finding")
    requests = list(live.filter(status=Acceptance.Status.REQUESTED))
    if not (chosen := requests or list(live)):
        raise ValidationError("None of these has an acceptance to act on.")
    acceptances.end_acceptances(acceptances=chosen, seen=seen(request), by=request.user)
    if requests:
        return f"Withdrew {len(chosen):,} request{pluralize(len(chosen))}. Anything already approved stands."
    return f"Withdrew {len(chosen):,} acceptance{pluralize(len(chosen))}."


def _decide(request: Request, found: Sequence[Finding], *, approve: bool, note: str) -> str:
    """Approves or rejects only the requests that the page showed, so that nobody decides one unread."""
    shown = ids_in(request.POST.get("shown", "").split())
    asked = queries.visible_acceptances(request.user).filter(finding__in=found)
    waiting = asked.filter(status=Acceptance.Status.REQUESTED)
    if not (read := list(asked.filter(pk__in=shown))):
        if not waiting.exists():
            raise ValidationError("None of these has an acceptance to act on.")
        raise ValidationError(
            "The request was not shown, or was made after you opened this page. Read it, then decide."
        )
    if not waiting.filter(pk__in=shown).exists() and (newer := waiting.first()):
        raise ChangedError([f"{newer.requested_by} made a new request after you opened this page."])
    acceptances.decide_acceptances(acceptances=read, approve=approve, note=note, seen=seen(request), by=request.user)
    outcome = f"{'Approved' if approve else 'Rejected'} {len(read):,} acceptance{pluralize(len(read))}."
    if left := waiting.count():
        outcome += (
            f" {left:,} {pluralize(left, 'was,were')} not shown, and still await{pluralize(left, 's,')} a decision."
        )
    return outcome


def _first_requests(asked: Sequence[queries.Asked]) -> dict[str, object]:
    """The requests to show under a group, each with its deployments' names, and how many more there are."""
    return {
        "shown": [(one, listing(list(one.deployments.values()))) for one in asked[:_MOST_ASKED_SHOWN]],
        "more": sum(len(one.deployments) for one in asked[_MOST_ASKED_SHOWN:]),
    }


@form_page
@detail_readers
@versioned
def findings(request: Request) -> HttpResponse:
    catalog = current_catalog()
    filters = FindingFilterForm(request.user, request.GET, catalog)
    form = FindingActionForm(sent(request), colleagues=filters.colleagues)
    chosen = [storable(key) for key in form_data(request).getlist("chosen")]
    if form.is_bound and _act(request, form, filters.findings().filter(key__in=chosen)):
        return redirect(request.get_full_path())
    page = page_of(request, filters.groups())
    waiting = queries.requests_by_cause(filters.findings(), [group.example.key for group in page])
    # The buttons that decide requests are offered only beside the requests.
    asked = waiting if filters.cleaned_data["status"] == Acceptance.Status.REQUESTED else {}
    context = {
        "form": filters,
        "action": form,
        "page": page,
        "chosen": chosen,
        "waiting": {key: sum(len(one.deployments) for one in own) for key, own in waiting.items()},
        "requests": {key: _first_requests(own) for key, own in asked.items()},
        "shown": _joined_ids(pk for own in asked.values() for one in own[:_MOST_ASKED_SHOWN] for pk in one.deployments),
    }
    if filters.cleaned_data["status"] == "todo":
        # A step counts deployments, and one of them can be in several groups.
        context["deployments"] = filters.findings().values("deployment").distinct().count()
    return render(request, "findings/list.html", context)


@form_page
@detail_readers
@versioned
def finding_group(request: Request, key: str) -> HttpResponse:
    catalog, example = current_catalog(), queries.visible_findings(request.user).filter(key=key).first()
    if not example:
        raise Http404
    filters = FindingFilterForm(request.user, request.GET, catalog)
    del filters.fields["rule"]  # All findings of a group have the same rule.
    form = FindingActionForm(sent(request), colleagues=filters.colleagues)
    found, chosen = filters.findings().filter(key=key), ticked(request)
    if _act(request, form, found if "all" in request.POST else found.filter(pk__in=chosen)):
        return redirect(request.get_full_path())
    page = page_of(request, found.order_by("-weight", "due_at", "pk"))
    requests = queries.visible_acceptances(request.user).filter(
        finding__in=list(page), status=Acceptance.Status.REQUESTED
    )
    context = {
        "form": filters,
        "action": form,
        "page": page,
        "chosen": chosen,
        "name": finding_name(catalog, example.title, example.subject),
        "rule": catalog.rules.get(example.rule),
        "requests": {one.finding_id: one for one in requests},
        "shown": _joined_ids(one.pk for one in requests),
    }
    return render(request, "findings/group.html", context)


def _uncovered(row: Finding) -> dict[int, str]:
    """Why each acceptance that is approved or waits does not cover the finding, by its id. Empty where it does."""
    live = list(row.acceptances.live())
    risk = queries.assessed_findings([row]).get(row.pk) if live else None
    return {one.pk: queries.why_not_covered(one, risk) for one in live} if risk else {}


@form_page
@versioned
def finding(request: Request, pk: int) -> HttpResponse:
    visible = queries.visible_findings(request.user)
    row = get_object_or_404(visible, pk=pk)
    colleagues = queries.colleague_names(request.user)
    form = FindingActionForm(sent(request), colleagues=colleagues, initial={"assignee": row.assignee_id})
    if _act(request, form, visible.filter(pk=pk)):
        return redirect(row)
    fixes = probe_fixes(request.user, row.deployment.posture.assessment) if row.subject and not row.closed_at else {}
    asked = queries.acceptances_of([row]).select_related("requested_by", "decided_by")
    context = {
        "finding": row,
        "patch": None if row.closed_at else patch_for(row.deployment, row.key),
        "who": WHO,
        "has_parts": any(one.part_of == row.key for one in row.deployment.posture.assessment.merged_findings),
        "earlier_parts": row.deployment.findings.filter(became=row.key),
        "probed": fixes.get(row.subject),
        "name": finding_name(current_catalog(), row.title, row.subject),
        "action": form,
        "tracking": FindingTrackingForm(None, row),
        "can_change": can_change(request.user, row.deployment),
        "comments": row.comments.select_related("author"),
        "acceptances": asked,
        "why_ended": queries.why_ended(row),
        "uncovered": _uncovered(row),
        "has_live_acceptance": asked.live().exists(),
        "can_close": request.user.is_reviewer and row.deployment.posture.assessment.closable_failure(row.key),
        "closings": row.deployment.closed_failures.filter(evidence__subject=row.subject).select_related("closed_by")
        if row.rule == FAILED_TEST
        else [],
        "shown": _joined_ids(one.pk for one in asked if one.status == Acceptance.Status.REQUESTED),
        "elsewhere": visible.open().filter(key=row.key).exclude(pk=pk).count(),
    }
    return render(request, "findings/detail.html", context)
