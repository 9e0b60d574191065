"""`execmap probe --push`: the registered deployment before the run, and its evidence after."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, urlencode

from audits.core.boundary import AgentName, Boundary
from audits.probes.matching import difference, file_digests, read_as_registered
from audits.probes.report import ProbeReport
from audits.reading import Reading, SourceFile, files_of
from governance.cli.server import Server
from governance.cli.terminal import CommandError, complain, printable, show

_NOT_EXECMAP = "The reply is not that of this version of execmap. Check EXECMAP_URL."


@dataclass(frozen=True)
class RegisteredDeployment:
    server: Server
    path: str
    not_found: str
    boundary: Boundary
    # The local files, under the layers that the organization and the team have attached.
    reading: Reading

    @classmethod
    def fetch(cls, local: Reading, agent: AgentName, team: str, slug: str, source: dict[str, Any]) -> Self:
        # Even a dry run needs the server, since the steps follow from the registered boundary.
        server = Server.from_environment(otherwise="leave out --push")
        deployments = f"/api/v1/teams/{team}/deployments"
        not_found = f"There is no deployment {team}/{slug} that this token may see. Push it, or check --slug."
        try:
            found = server.send("GET", f"{deployments}/{slug}/?{urlencode(source, doseq=True)}", not_found=not_found)[1]
            slug, number = found["slug"], found["revision"]
            path = f"{deployments}/{quote(slug, safe='')}/"
            stored = server.send("GET", f"{path}revisions/{int(number)}/", not_found=not_found)[1]
            boundary, answers = Boundary.model_validate(stored["boundary"]), Boundary.model_validate(stored["answers"])
            files = [
                SourceFile.stored(
                    one["path"], one["text"], one["layer"], one["inherited_from"], local.folder, local.job
                )
                for one in stored["files"]
            ]
        except (KeyError, TypeError, ValueError):
            raise CommandError(_NOT_EXECMAP) from None
        if boundary.agent.name != agent:
            raise CommandError(f"{team}/{slug} is a deployment of {boundary.agent.name}, not of {agent}.")
        layered = [*(one.source for one in files_of(local, agent)), *(one for one in files if one.inherited_from)]
        reading = read_as_registered(layered, agent, answers)
        if differing := difference(file_digests(reading), file_digests(read_as_registered(files, agent, answers))):
            raise CommandError(differing)
        return cls(server, path, not_found, boundary, reading)

    def push(self, report: ProbeReport, *, quietly: bool) -> None:
        """Sends the report as evidence. With `quietly` the reply goes to standard error, to keep the JSON whole."""
        reply = self.server.send(
            "POST", f"{self.path}probes/", report.model_dump(mode="json"), not_found=self.not_found
        )[1]
        try:
            waiting = {"pending": ", waiting for review"}
            lines = [
                f"Recorded {one['subject']}: {one['result']}{waiting.get(one['review'], '')}."
                for one in reply["recorded"]
            ]
            lines += [f"Not recorded: {one['subject']}. {one['reason']}" for one in reply["not_recorded"]]
            lines.append(reply["url"])
        except (KeyError, TypeError):
            raise CommandError(_NOT_EXECMAP) from None
        if not quietly:
            show("\n".join(["", *map(printable, lines)]))
        for line in lines if quietly else ():
            complain(line)
