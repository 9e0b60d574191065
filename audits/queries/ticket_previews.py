"""What a campaign would send to one repository, worked out from the stored files alone."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from audits.core.boundary.digests import digest_of
from audits.core.parsing.paths import layer_of
from audits.core.parsing.types import REPOSITORY_LAYERS
from audits.fixing import FixChange, FixTarget, ManualStep, apply_edits, changes_for, file_diff, plan_fixes
from audits.fixing.steps import in_words
from audits.models import Campaign, CampaignTicket, Deployment, Lifecycle, Place, Repository, Source
from audits.queries.campaigns import CampaignCause, Detail
from audits.queries.catalog import current_catalog
from audits.queries.links import absolute
from audits.queries.patches import target_of
from audits.reading import InputError
from audits.sources.markdown import inert_prose, inert_text

Kind = CampaignTicket.Kind
# These bound a worker's time on one repository, and keep a description within what the forges take.
_MOST_TEXT, _MOST_TRIALS, _LONGEST_LIST = 400_000, 200, 10_000
_NOTHING = {"kind": "", "title": "", "body": "", "files_json": "[]", "digest": ""}


def preview_inputs(cause: CampaignCause, repositories: QuerySet[Repository]) -> dict[int, str]:
    """By repository, a digest that changes when its preview may."""
    campaign, items = cause.campaign, defaultdict(list)
    found = cause.to_send().filter(deployment__repository__in=repositories).order_by("pk")
    columns = ("repository", "pk", "name", "tier", "revision_number", "urgency")
    for repository, *item in found.values_list(*(f"deployment__{name}" for name in columns)):
        items[repository].append(item)
    words = [campaign.name, campaign.note, campaign.deadline.isoformat(), campaign.sends]
    return {
        one.pk: digest_of([words, items[one.pk], one.name, is_public(one), _obstacle(campaign, one)])
        for one in repositories.select_related("source")
    }


def is_public(repository: Repository) -> bool:
    """One of which nothing says counts as public."""
    return repository.listing.get("is_public") is not False


def _obstacle(campaign: Campaign, repository: Repository) -> str:
    obstacles = {
        "The campaign sends only reminders.": campaign.sends == Campaign.Sends.REMINDERS,
        "Its source is a list of Git addresses, with no forge.": repository.source.kind == Source.Kind.GIT,
        "Its source has no write token.": not (repository.source.has_write_token or settings.DEMO),
        "The repository is archived.": repository.listing.get("is_archived"),
        "The repository is no longer synced.": repository.status not in Repository.COVERED,
    }
    return next((words for words, applies in obstacles.items() if applies), "")


def preview(cause: CampaignCause, ticket: CampaignTicket) -> dict[str, Any]:
    """The ticket's new values."""
    campaign, repository = cause.campaign, ticket.repository
    ids = list(cause.to_send().filter(deployment__repository=repository).values_list("deployment", flat=True))
    if not (details := cause.details(ids)):
        return _NOTHING | {"remark": ""}
    if obstacle := _obstacle(campaign, repository):
        return _NOTHING | {"remark": obstacle}
    deployments = list(Deployment.objects.filter(pk__in=details).order_by("pk"))
    # While one is open it keeps its kind, so that a repository never has two.
    open_kind = ticket.sent_kind if ticket.state == "open" else ""
    wanted = open_kind or (Kind.PULL_REQUEST if campaign.sends == Campaign.Sends.PULL_REQUESTS else Kind.ISSUE)
    changes, steps, files = _patch(repository, deployments, details)
    kind = wanted if files else Kind.ISSUE
    if open_kind and kind != open_kind:
        return _NOTHING | {"remark": "There is no patch for what is left, so the pull request stays as it is."}
    values: dict[str, Any] = {
        "kind": kind,
        "is_public": is_public(repository),
        "title": campaign.name,
        "body": "\n\n".join(filter(None, _paragraphs(campaign, kind, deployments, details, changes, steps))),
        "files_json": json.dumps(files if kind == Kind.PULL_REQUEST else []),
    }
    remark = "" if kind == wanted else "execmap has no patch for this, so it is an issue."
    return values | {"remark": remark, "digest": digest_of([repository.pk, repository.name, values])}


def _patch(
    repository: Repository, deployments: list[Deployment], details: dict[int, list[Detail]]
) -> tuple[list[FixChange], list[ManualStep], list[dict[str, Any]]]:
    """One plan for the whole repository, since its deployments can share files. The others are kept from harm."""
    keys = [(at, one.key) for at, own in enumerate(deployments) for one in details[own.pk] if one.key]
    if not keys:
        return [], [], []
    others = repository.deployments.exclude(lifecycle=Lifecycle.RETIRED).exclude(place=Place.MACHINE)
    catalog = current_catalog()
    targets = [target_of(one, catalog) for one in (*deployments, *others.exclude(pk__in=details).order_by("pk"))]
    if sum(target.size for target in targets) > _MOST_TEXT:
        return [], [], []
    try:
        plan = plan_fixes(
            targets,
            only=range(len(deployments)),
            may_write=lambda path: layer_of(path) in REPOSITORY_LAYERS,
            most_trials=_MOST_TRIALS,
        )
        needed = [change for at, key in keys for change in changes_for(plan, at, key)]
        changes = [change for change in plan.changes if change in needed]
        files = list(_files(targets, changes))
    except InputError:
        return [], [], []
    return changes, plan.follow_ups(changes), files


def _files(targets: list[FixTarget], changes: list[FixChange]) -> Iterator[dict[str, Any]]:
    """One for each kept text. Each job keeps other parts of its workflow, so that file can have several."""
    by_text = defaultdict(list)
    for change in changes:
        kept = {file.path: file.text for file in targets[change.target].files if not file.inherited_from}
        for edit in change.edits:
            by_text[edit.file, kept.get(edit.file)].append(edit)
    for (path, text), edits in by_text.items():
        diff = file_diff(path, text, apply_edits(text or "", edits), is_kept=True)
        yield {
            "path": path,
            "edits": [edit[1:] for edit in edits],
            "words": [in_words(edit) for edit in edits],
            "kept_digest": digest_of(text),
            # A diff of lines that were not kept is not the one that the pull request will hold.
            "diff": diff.text if diff.applies else "",
        }


def _paragraphs(
    campaign: Campaign,
    kind: str,
    deployments: list[Deployment],
    details: dict[int, list[Detail]],
    changes: list[FixChange],
    steps: list[ManualStep],
) -> Iterator[str]:
    yield inert_text(campaign.note)
    yield f"Please have this fixed by {campaign.deadline.day} {campaign.deadline:%B %Y}."
    closed = {(at, finding.key) for change in changes for at, finding in change.closes}
    found, left = [], []
    for at, deployment in enumerate(deployments):
        for one in details[deployment.pk]:
            found.append(f"{deployment.name}{f', in `{one.file}`' if one.file else ''}: {one.message}")
            if not one.finding:
                left.append("Upgrade or remove it.")
            elif (at, one.key) not in closed:
                left.append(one.fix)
    yield _section("What is wrong", found)
    edits = [" ".join([one.summary, *(map(in_words, one.edits) if kind == Kind.ISSUE else ())]) for one in changes]
    yield _section("What this changes" if kind == Kind.PULL_REQUEST else "What to change", edits)
    yield _section("Afterwards", [effect for change in changes for effect in change.effects])
    yield _section("Left to do", [*left, *(step.what for step in steps)])
    yield (
        "execmap counts this as done once an audit of the default branch shows it fixed, or its risk is accepted: "
        f"{absolute(campaign.get_absolute_url())}"
    )


def _section(heading: str, entries: list[str]) -> str:
    lines, room = list[str](), _LONGEST_LIST
    for entry in (unique := list(dict.fromkeys(entries))):
        if (room := room - len(line := f"- {inert_prose(entry)}")) < 0:
            lines.append(f"- And {len(unique) - len(lines):,} more.")
            break
        lines.append(line)
    return "\n".join([f"### {heading}", *lines]) if lines else ""
