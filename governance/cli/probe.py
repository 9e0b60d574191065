"""`execmap probe`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import BadParameter, Context, Option

from audits.agents.registry import AGENT_LABELS, DRIVABLE_AGENTS
from audits.core.boundary import AgentName
from audits.core.catalog import load_catalog
from audits.probes.scope import EXAMPLE_WRAPPER, SCRATCH_PARENT, Scope
from audits.probes.suites import suites
from audits.reading import errors_of, files_of, read_files, read_folder
from governance.cli.options import AgentChoice, FolderOption, FormatOption, JobOption, PathArgument, text_option
from governance.cli.push import PushOptions, identify, names_one_folder
from governance.cli.reading import one_deployment, read_path
from governance.cli.terminal import DONE, THRESHOLD_CROSSED, CommandError, show_json

_DrivableAgent: Any = Literal[*DRIVABLE_AGENTS]
_VIA_HELP = (
    "A sandbox command, to which `sh -c STEP` is appended. {workspace}, {home} and {root} are scratch folders. "
    f"For example: '{EXAMPLE_WRAPPER}'"
)
# A fleet's settings are other people's, so nothing that they name is ever started.
_NOT_WITH_FLEET = ("run_hooks", "run_servers", "server_via", "via", "folder", "job", "only", "dry_run", "team", "slug")


def _subject(text: str) -> str:
    known = [*suites().compositions, *(kind for suite in suites().controls.values() for kind in suite.kinds)]
    if text not in known:
        raise BadParameter(f"no probe tests {text}. Choose from {', '.join(known)}")
    return text


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise BadParameter("give a number of seconds, up to 3600")
    return float(text)


def probe(
    context: Context,
    path: Annotated[Path | None, *get_args(PathArgument)[1:]] = None,
    fleet: Annotated[bool, Option("--fleet", help="Test each set-up at EXECMAP_URL that lacks a result.")] = False,
    retry: Annotated[bool, Option("--retry", help="With --fleet, try again what was inconclusive.")] = False,
    folder: FolderOption = None,
    job: JobOption = None,
    agent: Annotated[_DrivableAgent | None, Option(help="Drive the installed agent.")] = None,
    via: Annotated[str | None, text_option("WRAPPER", _VIA_HELP)] = None,
    program: Annotated[str | None, text_option("FILE", "The agent's program. By default, the one on PATH.")] = None,
    policy_of: Annotated[AgentChoice | None, Option(help="With --via, where PATH configures several agents.")] = None,
    only: Annotated[list[str] | None, text_option("ID", "One composition or control. Repeatable.", _subject)] = None,
    run_hooks: Annotated[bool, Option("--run-hooks", help="Let the configuration's own hooks run.")] = False,
    run_servers: Annotated[bool, Option("--run-servers", help="Let its own local tool servers start.")] = False,
    server_via: Annotated[
        str | None, text_option("WRAPPER", "Start the canary tool server under this command, as the real ones are.")
    ] = None,
    timeout: Annotated[float, Option(parser=_seconds, metavar="<seconds>", help="For each step.")] = 60,
    scratch: Annotated[Path, text_option("FOLDER", "Where to make the scratch folder.", Path)] = SCRATCH_PARENT,
    dry_run: Annotated[bool, Option("--dry-run", help="List every step, and run none.")] = False,
    output: FormatOption = "text",
    fail_on: Annotated[Literal["failed", "inconclusive"] | None, Option(help="Exit 1 on this result or worse.")] = None,
    push: Annotated[bool, Option("--push", help="Store the results as evidence at EXECMAP_URL.")] = False,
    team: Annotated[str | None, text_option("SLUG", "With --push, as for `execmap push`.")] = None,
    slug: Annotated[str | None, text_option("SLUG", "With --push, as for `execmap push`.")] = None,
) -> int:
    """Test compositions with harmless canaries.

    They run under the real agent or a sandbox command, with no model and no API key.
    --push and --fleet need EXECMAP_URL and EXECMAP_TOKEN.
    """
    # Every command imports this module, and only this one needs the runner with its servers.
    from audits.probes.matching import file_digests
    from audits.probes.running.job import Job, ProbeError
    from audits.probes.running.staging import files_to_copy
    from audits.probes.running.supervising import run_probe
    from governance.cli import probe_text
    from governance.cli.probe_push import RegisteredDeployment

    _check_combination(context.params)
    if path is None:
        if agent is None:
            raise CommandError("--fleet needs --agent.")
        from governance.cli.probe_fleet import FleetRun

        run = FleetRun.prepare(agent, _program(agent, program), scratch, timeout, retry=retry)
        run.carry_out()
        run.show(as_json=output == "json")
        return _exit_code(run.results(), fail_on)
    wrapper, server_wrapper = _command_line(via, "--via"), _command_line(server_via, "--server-via")
    readings = read_path(path, folder)
    reading, name = one_deployment(readings, path, folder, agent or policy_of, option="--policy-of", job=job)
    if errors := errors_of(reading, name):
        raise errors[0]
    registered = None
    if push:
        options = PushOptions(path, folder, team, slug)
        alone = bool(reading.job) or names_one_folder(readings, [reading], options)
        team, slug, _, source = identify(reading, name, options, alone=alone)
        registered = RegisteredDeployment.fetch(reading, name, team, slug, source)
        tested, boundary = registered.reading, registered.boundary
    else:
        tested = read_files([file.source for file in files_of(reading, name)], agent=name)
        boundary = tested.boundaries[name]
    try:
        files = files_to_copy(tested, name)
    except ProbeError as error:
        raise CommandError(str(error)) from None
    work = Job(
        scope=Scope(boundary, load_catalog(), via=bool(via), server_via=bool(server_via)),
        digests=file_digests(tested),
        files=files,
        originals=tuple(read_folder(path, folder or "")),
        folder=(path / reading.folder.removeprefix("~/") if path.is_dir() else path.parent).resolve(),
        home=str(Path.home()),
        program=_program(agent, program, must_exist=not dry_run) if agent else "",
        wrapper=wrapper,
        server_wrapper=server_wrapper,
        only=only or [],
        run_hooks=run_hooks,
        run_servers=run_servers,
        step_seconds=timeout,
    )
    try:
        if dry_run:
            steps = probe_text.steps_of(work)
            show_json(steps) if output == "json" else probe_text.show_steps(steps)
            return DONE
        report = run_probe(work, scratch)
    except ProbeError as error:
        raise CommandError(str(error)) from None
    # Shown first, so that a server which is down loses nothing.
    show_json(report.model_dump(mode="json")) if output == "json" else probe_text.show_report(report)
    if registered:
        registered.push(report, quietly=output == "json")
    return _exit_code({result.result for result in report.by_subject().values()} or {"inconclusive"}, fail_on)


def _exit_code(results: set[str], fail_on: str | None) -> int:
    return THRESHOLD_CROSSED if fail_on and results & {"failed", fail_on} else DONE


def _check_combination(given: dict[str, Any]) -> None:
    if (given["path"] is None) != given["fleet"]:
        raise CommandError("Give either a PATH or --fleet.")
    for name in _NOT_WITH_FLEET if given["fleet"] else ():
        if given[name]:
            raise CommandError(f"--{name.replace('_', '-')} does not go with --fleet.")
    if not given["fleet"] and (given["agent"] is None) == (given["via"] is None):
        raise CommandError("Exactly one of the arguments --agent --via is required.")
    needs = dict.fromkeys(("program", "run_hooks", "run_servers", "server_via"), "agent")
    for name, needed in (needs | {"policy_of": "via", "team": "push", "slug": "push", "retry": "fleet"}).items():
        if given[name] and given[needed] in (None, False):
            raise CommandError(f"--{name.replace('_', '-')} goes with --{needed}.")


def _command_line(text: str | None, option: str) -> tuple[str, ...]:
    if text is None:
        return ()
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise BadParameter(str(error).lower(), param_hint=option) from None
    if not words:
        raise BadParameter("it is empty", param_hint=option)
    return _full_path(words[0], f"Check {option}."), *words[1:]


def _program(agent: AgentName, given: str | None, *, must_exist: bool = True) -> str:
    from audits.probes.running.agent import driver_class

    program = given or driver_class(agent).program_name
    advice = f"Install {AGENT_LABELS[agent]}, or name its program with --program."
    return _full_path(program, advice) if must_exist else program


def _full_path(program: str, advice: str) -> str:
    """Programs are started by their full path, since the scratch workspace has stand-ins first on PATH."""
    if not (path := shutil.which(program)):
        raise CommandError(f"Cannot find the program {program}. {advice}")
    return str(Path(path).absolute())
