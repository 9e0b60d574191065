"""`execmap fix`."""

import zipfile
from functools import cache
from typing import Annotated, Literal

from typer import Option

from audits.core.catalog import Tier
from audits.fixing import plan_fixes
from governance.cli import fix_report, registries
from governance.cli.fix_files import Checkout, targets_of
from governance.cli.options import AgentChoice, PathArgument, VersionOption, text_option
from governance.cli.reading import nothing_found
from governance.cli.report import make_report
from governance.cli.terminal import DONE, CommandError, complain, show_json


def fix(
    path: PathArgument,
    tier: Annotated[Tier | None, Option(help="Work toward this tier's baseline, not that of execmap.yaml.")] = None,
    agent: Annotated[AgentChoice | None, Option(help="Fix only this agent.")] = None,
    write: Annotated[bool, Option("--write", help="Apply the diff.")] = False,
    online: Annotated[bool, Option("--online", help="Pin tool servers, by asking your npm and PyPI registry.")] = False,
    prove: Annotated[bool, Option("--prove", help="Run the probes before and after, on a scratch copy.")] = False,
    program: Annotated[str | None, text_option("FILE", "With --prove and --agent, the agent's program.")] = None,
    agent_version: VersionOption = None,
    output: Annotated[Literal["diff", "json"], Option("--format", help="What to print.")] = "diff",
) -> int:
    """Print a diff that takes a repository's agents toward their baseline.

    It never loosens a setting. What will ask or be refused, and what is left to people, goes to standard error.
    """
    if program and not (prove and agent):
        raise CommandError("--program goes with --prove and --agent.")
    if path.is_file() and zipfile.is_zipfile(path):
        raise CommandError(f"{path} is a zip, which cannot be fixed. Unpack it first.")
    report = make_report(path, None, tier=tier, agent_version=agent_version)
    chosen = [index for index, one in enumerate(report.deployments) if agent in (None, one.agent)]
    if not report.deployments:
        if report.errors:
            raise report.errors[0]
        complain(nothing_found(path))
    elif not chosen:
        names = ", ".join(dict.fromkeys(one.agent for one in report.deployments))
        raise CommandError(f"{path} configures {names}, not {agent}.")
    checkout = Checkout(path)
    plan = plan_fixes(
        targets_of(report),
        project=checkout.project((one.folder for one in report.deployments), registries.own_settings()),
        versions=cache(registries.current_version) if online else None,
        only=chosen,
        may_write=checkout.may_write,
    )
    files = checkout.patched(plan.edits)
    proofs = None
    if prove:
        # Every command imports this module, and only this needs the runner with its servers.
        from governance.cli.fix_proof import prove_fixes

        proofs = prove_fixes(report, plan, files, program)
    if write:
        checkout.write(files)
    outcome = fix_report.Outcome(report, plan, files, write, proofs)
    if output == "json":
        show_json(fix_report.as_json(outcome))
    else:
        fix_report.show_diff(outcome)
    for error in report.errors:
        complain(f"{error}. It was left as it is.")
    return DONE
