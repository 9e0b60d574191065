"""Opens or updates one pull request or issue, and finds it again after a crash at any step.

A `key` names the ticket within its repository. A title is made inert here; build a body with `markdown.py`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from audits.sources.branches import push_branch
from audits.sources.forges.hosted import HostedForge
from audits.sources.forges.registry import connect
from audits.sources.git import open_remote
from audits.sources.markdown import inert_title
from audits.sources.types import Connection, RemoteRepository, SourceError, Ticket, TicketKind

# The least that any of the forges takes.
_LONGEST_TITLE, _LONGEST_BODY = 255, 65_000


def open_pull_request(
    connection: Connection,
    repository: RemoteRepository,
    *,
    key: str,
    commit: str,
    files: Mapping[str, bytes],
    title: str,
    body: str,
    number: int | None = None,
) -> Ticket:
    """Proposes `files` on top of `commit`, from the branch `execmap/KEY`. Give its `number` once that is known.

    One that is closed, merged or taken over by a person is returned as it is.
    """
    branch, title = f"execmap/{key}", _checked_title(key, title, body)
    with _forge(connection) as forge, open_remote(connection, repository.clone_url) as remote:
        head = remote.head()
        if number:
            found: Ticket | None = forge.get(repository, "pull_request", number)
        else:
            found = _first(forge.pull_requests_from(repository, branch, head.branch))
        if found and found.state != "open":
            return found
        if not push_branch(remote, head, branch, commit, files, title):
            if found:
                return replace(found, is_taken_over=True)
            raise SourceError(f"The branch {branch} holds someone else's commits, so it is left alone.")
        if found:
            return _updated(forge, repository, "pull_request", found, title, body)
        return forge.create_pull_request(repository, branch, head.branch, title, body)


def open_issue(
    connection: Connection, repository: RemoteRepository, *, key: str, title: str, body: str, number: int | None = None
) -> Ticket:
    """One that is closed is returned as it is. No forge refuses a second issue, so let one worker at a time call this.

    Without its `number`, it is looked for only among the token's own issues, since anyone can copy the marker.
    """
    marker, title = f"<!-- execmap:{key} -->", _checked_title(key, title, body)
    with _forge(connection) as forge:
        if number:
            found: Ticket | None = forge.get(repository, "issue", number)
        else:
            found = _first(issue for issue in forge.own_issues(repository) if issue.body.startswith(marker))
        if found:
            return _updated(forge, repository, "issue", found, title, f"{marker}\n\n{body}")
        return forge.create_issue(repository, title, f"{marker}\n\n{body}")


def read_ticket(connection: Connection, repository: RemoteRepository, kind: TicketKind, number: int) -> Ticket:
    with _forge(connection) as forge:
        return forge.get(repository, kind, number)


def is_public(connection: Connection, repository: RemoteRepository) -> bool:
    """As the forge says at this moment. Raises SourceError if another repository has taken its name."""
    with _forge(connection) as forge:
        found = forge.reread(repository)
    if found.id != repository.id:
        raise SourceError(f"{repository.name} is another repository than the one that was synced.")
    return found.is_public is not False


@contextmanager
def _forge(connection: Connection) -> Iterator[HostedForge]:
    if not isinstance(forge := connect(connection), HostedForge):
        raise SourceError("A list of Git addresses has no pull requests or issues.")
    if not connection.token:
        raise SourceError("The source has no token that can write.")
    with forge.plain_errors():
        yield forge


def _checked_title(key: str, title: str, body: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", key):
        raise SourceError("A ticket's key is lower-case letters and digits, with single hyphens between them.")
    if len(body) > _LONGEST_BODY:
        raise SourceError(f"The description is longer than the limit of {_LONGEST_BODY:,} characters.")
    # In bytes, as Gitea counts.
    if not (title := inert_title(title).encode()[:_LONGEST_TITLE].decode(errors="ignore").strip()):
        raise SourceError("The title is empty.")
    return title


def _first(tickets: Iterable[Ticket]) -> Ticket | None:
    return min(tickets, key=lambda ticket: (ticket.state != "open", ticket.number), default=None)


def _updated(
    forge: HostedForge, repository: RemoteRepository, kind: TicketKind, ticket: Ticket, title: str, body: str
) -> Ticket:
    if ticket.state != "open" or (ticket.title, ticket.body.strip()) == (title, body.strip()):
        return ticket
    return forge.edit(repository, kind, ticket.number, title, body)
