"""The events that someone without access to a public repository can cause, and what each then holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from audits.core.parsing.document import Node
from audits.reading.jobs.expressions import CHOSEN, OWN, STRANGER, UNKNOWN

_OF_A_PULL_REQUEST = ("opened", "synchronize", "reopened", "edited", "closed", "ready_for_review", "converted_to_draft")
_OF_A_COMMENT = ("created", "edited", "deleted")
# The activities, what the outsider writes, and what that is a reply to.
_EVENTS: dict[str, tuple[tuple[str, ...], str, str]] = {
    "issues": (("opened", "edited", "closed", "reopened"), "issue", ""),
    "issue_comment": (_OF_A_COMMENT, "comment", "issue"),
    "discussion": (("created", "edited"), "discussion", ""),
    "discussion_comment": (_OF_A_COMMENT, "comment", "discussion"),
    "pull_request": (_OF_A_PULL_REQUEST, "pull_request", ""),
    "pull_request_target": (_OF_A_PULL_REQUEST, "pull_request", ""),
    "pull_request_review": (("submitted", "edited"), "review", "pull_request"),
    "pull_request_review_comment": (_OF_A_COMMENT, "comment", "pull_request"),
    "fork": (("",), "forkee", ""),
    "watch": (("started",), "", ""),
}
# None of these needs anyone to grant access.
_ASSOCIATIONS = ("NONE", "FIRST_TIME_CONTRIBUTOR", "CONTRIBUTOR")
# Gitea and Forgejo have words of their own for the other activities.
_SAME_ON_EVERY_FORGE = ("opened", "edited", "closed", "reopened", "created", "deleted")
# The names of the context that holds the event.
FORGE_CONTEXTS = ("github", "gitea", "forgejo", "forge")
_OUTSIDE_TEXT = re.compile(
    r"(?:\.head_ref|\.event(?:\.(?:issue|comment|discussion|pull_request|review|workflow_run|client_payload)"
    r"|(?:\.[\w*-]++)*?\.(?:title|body|display_title|message|head_branch|head\.ref|head\.label)"
    r"|\.client_payload\.[\w.-]++)?)?"
)
OUTSIDE_CODE = re.compile(
    r"pull_request\.(?:head\.|merge_commit_sha)|\bhead_ref|\bpull/|workflow_run\.head_|\bgh pr checkout"
)


class Template(NamedTuple):
    """What an issue or a discussion gets when it is opened. By default, whatever suits the outsider."""

    trigger: str
    labels: tuple[Any, ...] = (CHOSEN,)
    assignees: tuple[Any, ...] = (CHOSEN,)

    def look_up(self, path: list[str]) -> Any:
        """The value under the issue. Its other lists are empty."""
        match path:
            case ["labels", *rest]:
                return _of_entries(self.labels, "name", rest)
            case ["assignee", *rest]:
                return _of_entries(self.assignees, "login", ["0", *rest])
        return _of_entries(self.assignees if path[0] == "assignees" else (), "login", path[1:])


_BLANK = Template("", (), ())


class OutsiderEvent(NamedTuple):
    name: str
    activity: str
    association: str
    # For `workflow_run`: the event that started the other workflow.
    cause: str = ""
    template: Template = _BLANK
    # The label or the assignee that this event adds.
    added: Any = None
    on_github: bool = True

    @property
    def has_secrets(self) -> bool:
        """A fork's pull request gets none, and a token that only reads, so no agent can reach its model."""
        return self.name != "pull_request"

    def look_up(self, path: str) -> Any:
        """The value of `github.PATH`."""
        match path.split("."):
            case ["event_name"]:
                return self.name
            case ["actor" | "triggering_actor" | "actor_id"]:
                return STRANGER
            case ["repository" | "repository_owner" | "repository_id" | "ref" | "ref_name" | "base_ref"]:
                return OWN
            case ["head_ref"]:
                return CHOSEN if self.name.startswith("pull_request") else ""
            case ["event", "action"]:
                return self.activity if self.on_github or self.activity in _SAME_ON_EVERY_FORGE else UNKNOWN
            case ["event", "label", *rest] if self.activity == "labeled":
                return _of_entries([self.added], "name", ["0", *rest])
            case ["event", "assignee", *rest] if self.activity == "assigned":
                return _of_entries([self.added], "login", ["0", *rest])
            case ["event", "sender", *rest]:
                return _of_account(rest)
            case ["event", "repository", "private" | "fork"]:
                return False
            case ["event", "repository" | "organization", *_]:
                return OWN
            case ["event", subject, *rest]:
                return self._of_payload(subject, rest)
        return UNKNOWN

    def _of_payload(self, subject: str, path: list[str]) -> Any:
        _, own, parent = _EVENTS.get(self.name, ((), self.name, ""))
        if subject != own:
            # They can reply to whichever issue or pull request suits them.
            return CHOSEN if subject in (parent, "changes", "number") else None
        match path:
            case ["author_association"] | ["head", "repo", *_] if not self.on_github:
                # Gitea has no associations, and lets any reader open a pull request without a fork.
                return UNKNOWN
            case ["author_association"]:
                return self.association
            case ["user" | "actor" | "triggering_actor", *rest]:
                return _of_account(rest)
            case ["head", "repo", "fork"] | ["head_repository", "fork"]:
                return True
            case ["head", "repo" | "user", *_] | ["head_repository", *_]:
                return STRANGER
            case ["base", "repo", *_] | ["repository", *_]:
                return OWN
            case ["labels" | "assignees" | "assignee" | "requested_reviewers" | "pull_requests", *_]:
                return self.template.look_up(path)
            case ["merged" | "pull_request" | "milestone", *_]:
                return None
            case ["event"]:
                return self.cause
        return CHOSEN


def _of_account(path: list[str]) -> Any:
    return "User" if path == ["type"] else STRANGER


def _of_entries(names: Sequence[Any], key: str, path: list[str]) -> Any:
    """What lies at `path` in a list of objects, of which only `key` is known."""
    if CHOSEN in names:
        return CHOSEN
    if not path:
        return [{key: name} for name in names]
    values: list[Any] = [name if path[1:] == [key] else UNKNOWN if path[1:] else {key: name} for name in names]
    return values if path[0] == "*" else {str(at): one for at, one in enumerate(values)}.get(path[0])


def events_of(name: str, types: list[Node], template: Template | None = None) -> Iterator[OutsiderEvent]:
    """What an outsider can do to fire one trigger."""
    activities = _EVENTS[name][0] if name in _EVENTS else ()
    template = template if template and template.trigger == name else _BLANK
    # Each activity that they can cause, with what it adds.
    possible = dict.fromkeys(activities, (None,)) | {"labeled": template.labels, "assigned": template.assignees}
    by_default = activities[:3] if activities == _OF_A_PULL_REQUEST else possible
    for activity in [node.as_text for node in types] or by_default:
        for added, association in product(possible.get(activity, ()), _ASSOCIATIONS):
            yield OutsiderEvent(name, activity, association, template=template, added=added)


def is_giteas_own(trigger: str) -> bool:
    """Such as `pull_request_comment`. Who can fire these is not worked out."""
    return trigger.startswith(("issue_", "pull_request_")) and trigger not in _EVENTS


def is_outside_text(reference: str) -> bool:
    context = reference.lower().partition(".")[0]
    return context in FORGE_CONTEXTS and bool(_OUTSIDE_TEXT.fullmatch(reference.lower(), len(context)))
