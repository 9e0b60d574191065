"""Where an agent keeps its program and its files on a machine.

Paths are globs. One that starts with `~/` lies in the home folder, and one with `/` on the system's drive.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

# In the order in which pages list them.
SYSTEMS = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}


class OnMachine(NamedTuple):
    command: str = ""
    # Its names in Homebrew, Scoop, mise, dpkg and dev container features. Not of a program that updates itself there.
    names: tuple[str, ...] = ()
    # Each other way to install it, as paths of which the first that gives a version counts. The version is in a JSON
    # file or property list, or else in the name of the path or of its link's target. Of several matches the newest
    # counts, since updaters leave old copies behind.
    installs: tuple[tuple[str, ...], ...] = ()
    # Editor extensions that hold the agent, by id, each with whether its version is also the agent's.
    extensions: Mapping[str, bool] = {}
    user_files: tuple[str, ...] = ()
    # By path, what cuts a user's file that also holds history or an account down to its settings.
    settings_in: Mapping[str, Callable[[str], str]] = {}
    # By path in the home folder, where a variable moves it, such as "{TOOL_HOME}/settings.json".
    moved_by: Mapping[str, str] = {}
    # By system, the folder that only an administrator can write, and the files that the agent loads from it.
    managed_folders: Mapping[str, str] = {}
    managed_files: tuple[str, ...] = ()


def electron_app(*folders: str, inside: str) -> tuple[tuple[str, ...], ...]:
    """The usual places of a desktop program's resources. `folders` are its names on Linux, macOS and Windows."""
    linux, macos, windows = folders
    places = [f"{top}/{linux}/resources" for top in ("/usr/share", "/opt", "/snap/*/current/usr/share")]
    places += [f"{top}/Applications/{macos}.app/Contents/Resources" for top in ("", "~")]
    # An update on Windows may put each build in a folder of its own.
    tops = ("~/AppData/Local/Programs", "/Program Files")
    places += [f"{top}/{windows}/{build}resources" for top in tops for build in ("", "*/")]
    return tuple((f"{place}/app/{inside}",) for place in places)
