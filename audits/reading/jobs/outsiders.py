"""The GitHub events that someone without access to a public repository can cause, and what each then holds."""

import re
from collections.abc import Iterator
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
_OUTSIDE_TEXT = re.compile(
    r"github(?:\.head_ref|\.event(?:\.(?:issue|comment|discussion|pull_request|review|workflow_run|client_payload)"
    r"|(?:\.[\w*-]++)*?\.(?:title|body|display_title|message|head_branch|head\.ref|head\.label)"
    r"|\.client_payload\.[\w.-]++)?)?"
)
OUTSIDE_CODE = re.compile(
    r"pull_request\.(?:head\.|merge_commit_sha)|\bhead_ref|\bpull/|workflow_run\.head_|\bgh pr checkout"
)


class OutsiderEvent(NamedTuple):
    name: str
    activity: str
    association: str
    # For `workflow_run`: the event that started the other workflow.
    cause: str = ""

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
                return self.activity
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
            case ["labels" | "assignees" | "requested_reviewers" | "pull_requests", *rest]:
                return [] if rest[:1] in ([], ["*"]) else None
            case ["merged" | "pull_request" | "assignee" | "milestone", *_]:
                return None
            case ["event"]:
                return self.cause
        return CHOSEN


def _of_account(path: list[str]) -> Any:
    return "User" if path == ["type"] else STRANGER


def events_of(name: str, types: list[Node]) -> Iterator[OutsiderEvent]:
    """What an outsider can do to fire one trigger."""
    activities = _EVENTS[name][0] if name in _EVENTS else ()
    by_default = activities[:3] if activities == _OF_A_PULL_REQUEST else activities
    for activity in [node.as_text for node in types] or by_default:
        yield from (
            OutsiderEvent(name, activity, association) for association in _ASSOCIATIONS if activity in activities
        )


def is_outside_text(reference: str) -> bool:
    return bool(_OUTSIDE_TEXT.fullmatch(reference.lower()))
