"""`execmap push`."""

import argparse
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audits.assessment.states import VERDICTS
from audits.boundary import AGENTS, AgentName
from audits.boundary.digests import digest_of
from audits.boundary.redaction import redact
from audits.catalog import TIERS
from audits.importers import Reading, files_of
from governance.cli.reading import add_path, chosen_agents, details_of, errors_of, named_teams, read_path
from governance.cli.server import Server
from governance.cli.terminal import DONE, CommandError, counted, printable, show, show_json

_SLUG = re.compile(r"[A-Za-z0-9_-]{1,80}")
_MOST_FROM_FOLDER = 60


@dataclass(frozen=True)
class Upload:
    team: str
    slug: str
    body: dict[str, Any]

    @property
    def path(self) -> str:
        return f"/api/v1/teams/{self.team}/deployments/{self.slug}/"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "EXECMAP_URL is the server's address and EXECMAP_TOKEN an API token. Options overrule execmap.yaml."
    add_path(parser)
    parser.add_argument("--team", help="the owning team's slug; needed unless execmap.yaml gives it")
    parser.add_argument("--slug", help="the deployment's slug (default: the folder's name and the agent)")
    parser.add_argument("--agent", choices=AGENTS, metavar="A", help="push only this agent: %(choices)s")
    parser.add_argument("--name", help="the deployment's name")
    parser.add_argument("--tier", choices=TIERS, help="the deployment's risk tier")
    parser.add_argument("--dry-run", action="store_true", help="print the requests and send nothing")


def run(options: argparse.Namespace) -> int:
    uploads = _uploads(options)
    if options.dry_run:
        show_json([{"method": "PUT", "path": upload.path, "body": upload.body} for upload in uploads])
        return DONE
    server = Server.from_environment()
    for upload in uploads:
        not_found = f"This token sees no team with the slug {upload.team}. Check --team and EXECMAP_URL."
        _tell(upload, *server.send("PUT", upload.path, upload.body, not_found=not_found))
    return DONE


def _uploads(options: argparse.Namespace) -> list[Upload]:
    """All are made and checked before any is sent."""
    reading = read_path(options.path)
    agents = chosen_agents(reading, options.path, options.agent)
    uploads = [_upload(reading, agent, options) for agent in agents]
    (team, slug), sharing = Counter((upload.team, upload.slug) for upload in uploads).most_common(1)[0]
    if sharing > 1:
        raise CommandError(
            f"{options.path} configures several agents ({', '.join(agents)}), which cannot share {team}/{slug}. "
            "Choose one with --agent, or give no slug, and each gets its own."
        )
    return uploads


def _upload(reading: Reading, agent: AgentName, options: argparse.Namespace) -> Upload:
    files = files_of(reading, agent)
    # The files replace those on the server, so leaving one out would remove what it said.
    if errors := errors_of(reading, agent):
        raise errors[0]
    team, slug, details = addressed(reading, agent, options)
    return Upload(team, slug, {"agent": agent, **details, "files": {one.source.path: one.source.text for one in files}})


def addressed(reading: Reading, agent: AgentName, options: argparse.Namespace) -> tuple[str, str, dict[str, str]]:
    """The deployment's team, its slug and its other details, from the options or else the manifest."""
    given = {name: value for name in ("team", "slug", "name", "tier") if (value := vars(options).get(name)) is not None}
    details = {name: redact(value) for name, value in (details_of(reading, agent) | given).items()}
    if "team" not in details:
        if teams := named_teams(reading):
            raise CommandError(
                f"The manifests give other agents' teams ({redact(', '.join(teams))}), and none for {agent}. "
                f"Name the team with --agent {agent} --team TEAM."
            )
        raise CommandError("Name the team with --team, or with `team` in execmap.yaml.")
    team, slug = details.pop("team"), details.pop("slug", f"{_folder_slug(options.path)}-{agent}")
    for name, value in (("team", team), ("slug", slug)):
        if not _SLUG.fullmatch(value):
            raise CommandError(f'The {name} "{value}" must be 1 to 80 letters, digits, hyphens or underscores.')
    return team, slug, details


def _folder_slug(path: Path) -> str:
    """The repository's name, also where PATH is its .claude folder, a file in it, or a zip of it."""
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    name = (folder.parent if folder.name.startswith(".") and not (folder / ".git").exists() else folder).name
    if path.suffix.lower() == ".zip":
        name = path.stem
    letters = "".join(one for one in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(one))
    slug = re.sub(r"[^a-z0-9_]+", "-", letters).strip("-")
    if slug and letters.isascii() and len(slug) <= _MOST_FROM_FOLDER:
        return slug
    # Names that lose letters here must not fall together.
    return f"{slug[: _MOST_FROM_FOLDER - 9]}-{digest_of(letters)[:8]}".lstrip("-")


def _tell(upload: Upload, created: bool, reply: dict[str, Any]) -> None:
    try:
        outcome = "registered" if created else "updated" if reply["revised"] else "same configuration"
        verdict, findings = VERDICTS[reply["verdict"]], counted(len(reply["findings"]), "finding")
        severities = Counter(one["severity"] for one in reply["findings"])
        if grave := [f"{severities[name]} {name}" for name in ("critical", "high") if severities[name]]:
            findings += f" ({', '.join(grave)})"
        line = f"{upload.team}/{upload.slug}: {outcome}, revision {reply['revision']}."
        lines = [f"{line} {verdict.glyph} {verdict.word}, {findings}.", f"  {reply['url']}"]
    except (KeyError, TypeError):
        raise CommandError("The reply is not that of an execmap server. Check EXECMAP_URL.") from None
    show("\n".join(map(printable, lines)))
