"""Lists the commands, and turns every failure into a message and an exit code."""

import gc
import io
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from audits.reading import InputError
from governance.cli import collect, explain, fix, manage, probe, push, scan, serve
from governance.cli.terminal import BAD_USE, DONE, CommandError, complain, show

app = typer.Typer(
    help="Map the execution security of AI coding agents.",
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    # They show local variables, which hold the users' files.
    pretty_exceptions_enable=False,
)
for command in (scan.scan, explain.explain, fix.fix, push.push, collect.collect, probe.probe, serve.serve):
    app.command()(command)
app.command(add_help_option=False, context_settings=manage.PASS_EVERYTHING_ON)(manage.manage)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"execmap {version('execmap')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> int:
    # Searching the imported modules for garbage, mostly at exit, would cost a scan a sixth of its time.
    gc.freeze()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    return run(sys.argv[1:])


def run(arguments: Sequence[str]) -> int:
    """Returns the exit code. Typer does not print the errors itself, since one may quote a secret argument."""
    verb = arguments[0] if arguments else ""
    try:
        return app(arguments, prog_name="execmap", standalone_mode=False) or DONE
    except typer.TyperException as error:
        message = error.format_message().replace("Value error, ", "")
        if verb == "explain" and message.startswith("No such option"):
            message += ". Put each command in quotes."
        complain(message)
        complain("--help lists the commands and their options.")
    except (CommandError, InputError) as error:
        complain(str(error))
    except Exception as error:
        if verb in ("serve", "manage"):
            raise
        # An exception's own text may hold a piece of the input, cut too short for the redactor to know it.
        traceback.print_tb(error.__traceback__)
        complain(f"{type(error).__name__}. This is a fault in execmap; its text is withheld, as it may hold a secret.")
    return BAD_USE
