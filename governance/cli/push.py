"""`execmap push`."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from audits.core.assessment.states import VERDICTS
from audits.core.boundary import AgentName
from audits.core.catalog import Tier
from audits.core.formats.manifest import MANIFEST
from audits.core.redaction import redact
from audits.reading import TOP, Reading, deployments, errors_of, files_of
from audits.reading.deployments import errors_in, has_one_folder, named_teams
from audits.reading.remotes import remote_name, within
from audits.sources.checkouts import commits_of, places_of, project_folder
from governance.cli.gone import has_others, is_whole, report_all_gone, report_gone
from governance.cli.options import AgentChoice, FolderOption, JobOption, PathArgument, text_option
from governance.cli.reading import chosen_deployments, chosen_folders, chosen_job, read_path, titled
from governance.cli.server import NOT_EXECMAP, Server
from governance.cli.terminal import BAD_USE, DONE, CommandError, complain, counted, printable, show, show_json

_SLUG = re.compile(r"[A-Za-z0-9_-]{1,80}")


@dataclass(frozen=True)
class PushOptions:
    """The options that decide which deployment on the server a folder's files belong to."""

    path: Path
    folder: str | None
    team: str | None
    slug: str | None
    name: str | None = None
    tier: Tier | None = None
    moved_from: str | None = None


@dataclass(frozen=True)
class Upload:
    team: str
    slug: str
    body: dict[str, Any]

    @property
    def path(self) -> str:
        return f"/api/v1/teams/{self.team}/deployments/{self.slug}/"


def push(
    path: PathArgument,
    folder: FolderOption = None,
    job: JobOption = None,
    team: Annotated[str | None, text_option("SLUG", "The owning team. Needed unless execmap.yaml gives it.")] = None,
    slug: Annotated[str | None, text_option("SLUG", "The deployment. By default, its folders and agent.")] = None,
    only_agent: Annotated[AgentChoice | None, Option("--agent", help="Push only this agent.")] = None,
    name: Annotated[str | None, text_option("TEXT", "The deployment's name.")] = None,
    tier: Annotated[Tier | None, Option(help="The deployment's risk tier.")] = None,
    moved_from: Annotated[
        str | None, text_option("OLD", "PATH's earlier place, such as github.com/acme/old-name. Give it once.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the requests and send nothing.")] = False,
) -> int:
    """Register or update deployments on a server, with secrets removed.

    EXECMAP_URL is the server's address and EXECMAP_TOKEN an API token. Options overrule execmap.yaml.
    """
    options = PushOptions(path, folder, team, slug, name, tier, moved_from)
    readings = read_path(path, folder)
    readings = chosen_job(readings, path, job) if job else readings
    retires = not (dry_run or folder or job or only_agent) and is_whole(path, readings)
    if retires and not any(reading.boundaries for reading in readings) and report_all_gone(path, readings):
        return DONE
    chosen = chosen_deployments(readings, path, folder, only_agent)
    needs_team = not team and not all(reading.job for reading, _ in chosen)
    chosen = [(one, agent) for one, agent in chosen if not (one.job and needs_team) or _has_team(one, agent)]
    # The files replace those on the server, so leaving a broken one out would remove what it said.
    broken = [(reading, agent) for reading, agent in chosen if errors_of(reading, agent)]
    alone = names_one_folder(readings, [reading for reading, _ in chosen], options)
    # All are made and checked before any is sent.
    uploads = [
        _upload(reading, agent, options, len(chosen) == 1 if reading.job else alone)
        for reading, agent in chosen
        if not errors_of(reading, agent)
    ]
    _refuse_shared_slugs(uploads, path)
    manifests = (file for reading, agent in chosen for file in files_of(reading, agent) if file.format == MANIFEST.name)
    notes = (f"{file.source.path}: {note}" for file in manifests if not file.error for note in file.notes)
    for note in dict.fromkeys(notes):
        complain(note)
    if only_agent:
        errors = list({str(error): error for reading, agent in broken for error in errors_of(reading, agent)}.values())
    else:
        # A file too broken to show its agent counts as well.
        errors = errors_in(chosen_folders(readings, path, folder))
    for error in errors:
        complain(str(error))
    for reading, agent in broken:
        complain(f"{titled(agent, reading)} is not pushed, since its files could not all be read.")
    if dry_run:
        if uploads:
            show_json([{"method": "PUT", "path": upload.path, "body": upload.body} for upload in uploads])
    elif uploads:
        server, replies = Server.from_environment(), []
        for upload in uploads:
            not_found = f"This token sees no team with the short id {upload.team}. Check --team and EXECMAP_URL."
            created, reply = server.send("PUT", upload.path, upload.body, not_found=not_found)
            _show_reply(upload, created, reply)
            replies.append(reply)
        if retires and has_others(replies):
            report_gone(server, path, readings)
    if passed := sum(bool(file.passed_over) for reading in readings for file in reading.files if not folder):
        complain(f"Passed over and not sent: {counted(passed, 'file')}. `execmap scan` says why.")
    return BAD_USE if errors else DONE


def _has_team(job: Reading, agent: AgentName) -> bool:
    """Where only folders name their teams, a job must not stop them from being pushed."""
    if not (named := "team" in deployments.details_of(job, agent)):
        complain(f"{titled(agent, job)} is not pushed, since it has no team. Push it with --job and --team.")
    return named


def _refuse_shared_slugs(uploads: list[Upload], path: Path) -> None:
    for (team, slug), count in Counter((upload.team, upload.slug) for upload in uploads).items():
        if count > 1:
            bodies = [upload.body for upload in uploads if (upload.team, upload.slug) == (team, slug)]
            names = [one["agent"] + (f" in {one['folder']}" if "folder" in one else "") for one in bodies]
            raise CommandError(
                f"{path} configures several agents ({', '.join(names)}), which cannot share {team}/{slug}. "
                "Choose one with --agent or --folder, or leave out --slug, and each gets its own."
            )


def _upload(reading: Reading, agent: AgentName, options: PushOptions, alone: bool) -> Upload:
    team, slug, details, source = identify(reading, agent, options, alone=alone)
    files = {one.source.path: one.source.text for one in files_of(reading, agent)}
    folder = {} if reading.folder == TOP else {"folder": reading.folder}
    job = {"job": reading.job} if reading.job else {}
    commits = {"commits": found} if (found := commits_of(options.path)) else {}
    return Upload(team, slug, {**source, **commits, **folder, **job, **details, "files": files})


def names_one_folder(readings: list[Reading], chosen: list[Reading], options: PushOptions) -> bool:
    """Whether only one folder has agents: among those chosen if --slug is given, or else in the repository."""
    return has_one_folder(chosen if options.slug else readings)


def identify(
    reading: Reading, agent: AgentName, options: PushOptions, *, alone: bool
) -> tuple[str, str, dict[str, str], dict[str, Any]]:
    """The deployment's team, slug and details, from the options or else the manifests, and its source fields."""
    given = {name: value for name in ("team", "slug", "name", "tier") if (value := getattr(options, name)) is not None}
    found = deployments.identify(reading, agent, project_folder(options.path).name, alone=alone, given=given)
    details = found.details | ({"name": redact(options.name)} if options.name is not None and options.folder else {})
    if not found.team:
        if teams := named_teams(reading):
            raise CommandError(
                f"The manifests give other agents' teams ({redact(', '.join(teams))}), and none for {agent}. "
                f"Name the team with --agent {agent} --team TEAM."
            )
        raise CommandError("Name the team with --team, or with `team` in execmap.yaml.")
    team, slug = found.team, found.slug
    for name, value in (("team", team), ("slug", slug)):
        if not _SLUG.fullmatch(value):
            raise CommandError(f'The {name} "{value}" must be 1 to 80 letters, digits, hyphens or underscores.')
    source = _source_fields(reading.job or reading.folder, agent, options)
    return team, slug, details, source | ({} if found.slug_is_chosen else {"any_slug": True})


def _source_fields(folder: str, agent: AgentName, options: PushOptions) -> dict[str, Any]:
    """The request's fields by which the server recognises a repository that has been pushed before."""
    place, local = places_of(options.path)
    # A repository that has gained a remote is still the same one.
    earlier = [within(local, folder)] if local != place else []
    if old := options.moved_from:
        old = remote_name(old) or old.rstrip("/")
        # An error names one deployment's place, which ends in its folder already.
        is_whole = old.lower().endswith(f"/{folder}".lower()) or options.folder
        earlier += [within(old, folder), *([old.lower()] if is_whole and folder != TOP else [])]
    moved = {"moved_from": [redact(one) for one in earlier]} if earlier else {}
    return {"agent": agent, "pushed_from": redact(within(place, folder)), **moved}


def _show_reply(upload: Upload, created: bool, reply: dict[str, Any]) -> None:
    try:
        outcome = "registered" if created else "updated" if reply["revised"] else "same configuration"
        verdict, findings = VERDICTS[reply["verdict"]], counted(len(reply["findings"]), "finding")
        severities = Counter(one["severity"] for one in reply["findings"])
        if grave := [f"{severities[name]} {name}" for name in ("critical", "high") if severities[name]]:
            findings += f" ({', '.join(grave)})"
        line = f"{upload.team}/{reply.get('slug', upload.slug)}: {outcome}, revision {reply['revision']}."
        baseline = f"baseline version {reply['judgement']['baseline_version']}"
        lines = [f"{line} {verdict.glyph} {verdict.word} ({baseline}), {findings}.", f"  {reply['url']}"]
    except (KeyError, TypeError):
        raise CommandError(NOT_EXECMAP) from None
    show("\n".join(map(printable, lines)))
    if (sent := upload.body.get("external_id", "").strip()) and reply.get("external_id", sent) != sent:
        complain(
            f"The external id {sent} stays with another agent's deployment, since an id names only one. "
            "To give each its own, write a manifest for each, with its `agent`."
        )
