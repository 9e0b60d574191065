"""What holds a command, and the ways out of it. Explain, the findings and coverage all read this."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from audits.core.boundary import Boundary, Mount, Origin, Rule, Severity
from audits.core.boundary.base import Item
from audits.core.boundary.reach import is_engine_socket, mount_reaches_host, write_reaches
from audits.core.policy.programs import WRAPPERS, basename, names, unwrapped
from audits.core.policy.shell import parse
from audits.core.policy.verdict import code, joined

_ENGINE_CLIENTS = names("docker docker-compose podman podman-compose nerdctl ctr crictl")


class Exit(NamedTuple):
    """A way out of a sandbox or container that the facts leave open."""

    rule: Literal["sandbox-has-exit", "sandbox-fails-open", "sandbox-weakened", "container-reaches-host"]
    # What its finding is keyed by.
    cause: str
    severity: Severity
    message: str
    # The fact, and the entry of it, that shows the exit.
    fact: str
    entry: Item | str | None = None
    # Empty where the fix depends on the agent.
    fix: str = ""
    # What any code inside can take, with nobody asked.
    open_to_any_code: Literal["socket", "path"] | None = None
    # See `Fault.about`.
    about: tuple[str, ...] = ()


class Holding(NamedTuple):
    """Whether a command would be held if it ran; None when unknown."""

    held: bool | None
    summary: str
    exits: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.summary, *self.exits])


class SandboxTraits(NamedTuple):
    """What the facts alone do not say about an agent's own sandbox."""

    # The setting that allows a retry outside it.
    retry_setting: str = ""
    # Whether an excluded command with no `*` is excluded only where it has no further arguments.
    excludes_exactly: bool = False
    # The commands that a person's rules run outside it, and the hosts that they let through it.
    # Its importer lists those of a file's rules.
    stated_exclusions: Callable[[Boundary], Iterable[str]] = lambda boundary: ()
    stated_hosts: Callable[[Boundary], Iterable[str]] = lambda boundary: ()


class Containment:
    def __init__(self, boundary: Boundary, traits: SandboxTraits) -> None:
        self.boundary = boundary
        self.container_exits = list(_container_exits(boundary))
        self.sandbox_exits = list(_sandbox_exits(boundary, traits))

    def of_command(self, command: str, *, leaves_sandbox: bool | None) -> Holding:
        """`leaves_sandbox` is whether the agent would start it outside its own sandbox."""
        sockets = [one.message for one in self.sandbox_exits if one.open_to_any_code == "socket"]
        if sockets and not leaves_sandbox and not self._is_walled_in() and _uses_engine(command):
            summary = "It starts in the sandbox, but a container engine does its work outside."
            return Holding(False, summary, tuple(sockets))
        return self._holding(leaves_sandbox)

    def of_any_code(self, *, leaves_sandbox: bool | None) -> Holding:
        """For code that looks for a way out."""
        ways = [one.message for one in self.sandbox_exits if one.open_to_any_code]
        if ways and not leaves_sandbox and not self._is_walled_in():
            return Holding(False, "It starts in the sandbox, and can get out.", tuple(ways))
        return self._holding(leaves_sandbox)

    def _is_walled_in(self) -> bool:
        runs_in = self.boundary.value("sandbox.runs_in")
        return runs_in == "vm" or (runs_in == "container" and not self.container_exits)

    def _holding(self, leaves_sandbox: bool | None) -> Holding:
        value = self.boundary.value
        enabled, runs_in = value("sandbox.enabled"), value("sandbox.runs_in")
        ways = [one.cause for one in self.container_exits]
        to_host = (_reaches_host(joined(ways, 2)),) if ways else ()
        exits = tuple(one.message for one in self.sandbox_exits)
        if self._is_walled_in():
            return Holding(True, f"A {'VM' if runs_in == 'vm' else 'container'} holds it.", to_host)
        if enabled and (value("sandbox.covers") == "process" or leaves_sandbox is False):
            return Holding(True, f"A sandbox holds it{', but has ways out' if exits else ''}.", exits)
        may_run_in_container = runs_in is None and value("sandbox.container_image") and not to_host
        if enabled is None or may_run_in_container or (enabled and leaves_sandbox is None):
            return Holding(None, "Whether a sandbox holds it is unknown.", exits + to_host)
        return Holding(False, f"No sandbox holds it{': the settings run it outside' if enabled else ''}.", to_host)


def _uses_engine(command: str) -> bool:
    parts = parse(command).parts
    programs = {basename(words[0].value) for part in parts for words in unwrapped(part.words, WRAPPERS)}
    names_socket = any(is_engine_socket(word) for part in parts for word in part.argv if ".sock" in word)
    return names_socket or not programs.isdisjoint(_ENGINE_CLIENTS)


def _sandbox_exits(boundary: Boundary, traits: SandboxTraits) -> Iterator[Exit]:
    if boundary.value("sandbox.enabled"):
        if boundary.value(fact := "sandbox.unsandboxed_retry"):
            message = "A command that the sandbox stops may be run again outside it"
            message += f" (`{traits.retry_setting}`)." if traits.retry_setting else "."
            yield Exit("sandbox-has-exit", "unsandboxed-retry", "medium", message, fact)
        excluded = sorted(boundary.value(fact := "sandbox.excluded_commands") or ())
        if commands := sorted({*excluded, *traits.stated_exclusions(boundary)}):
            at, entry = (fact, excluded[0]) if excluded else ("policy.rules", f"allow {commands[0]}")
            message = _excluded(traits, commands)
            yield Exit("sandbox-has-exit", "excluded-commands", "high", message, at, entry, about=tuple(commands))
        if boundary.value(fact := "sandbox.fails_open"):
            message = "Where the sandbox cannot start, commands run without it."
            yield Exit("sandbox-fails-open", "fails-open", "medium", message, fact)
    yield from _weaknesses(boundary)


def _excluded(traits: SandboxTraits, commands: list[str]) -> str:
    def shown(command: str) -> str:
        is_exact = traits.excludes_exactly and "*" not in command
        return code(command) + (" (with no further arguments)" if is_exact else "")

    return f"These commands run outside the sandbox, with whatever they start: {joined(list(map(shown, commands)), 6)}."


def _weaknesses(boundary: Boundary) -> Iterator[Exit]:
    settings = sorted(boundary.value("sandbox.weakened_by") or []) if boundary.value("sandbox.enabled") else []
    # An importer lists a path's setting here too. The two make one finding, under the setting's name.
    naming = {setting.partition(": ")[2] for setting in settings}
    naming |= {_profile_path(setting) for setting in settings}
    for setting in settings:
        path = _profile_path(setting) or setting.partition(": ")[2] or setting
        is_socket = ".sock" in setting or is_engine_socket(path) or "allowAllUnixSockets" in setting
        if is_socket and "allowAllUnixSockets" not in setting:
            # A container engine's socket is no mere weakness: it starts whatever it is asked to, outside.
            yield _socket_exit(setting, "sandbox.weakened_by", setting)
            continue
        reached = write_reaches(path)
        message = f"The sandbox is weakened by {code(setting)}.{_lets_write(reached)}"
        is_path = reached or setting.endswith("filesystem.disabled")
        way: Literal["socket", "path"] | None = "socket" if is_socket else "path" if is_path else None
        fix = f"Remove {code(setting)}."
        yield Exit("sandbox-weakened", setting, "medium", message, "sandbox.weakened_by", setting, fix, way)
    for mount in _mounts_through(boundary, "sandbox"):
        if mount.path in naming:
            continue
        # Most sandboxes let commands read the whole disk, and only a person lists a socket to say that it is open.
        if is_engine_socket(mount.path) and (mount.access == "write" or is_stated(boundary.origin("mounts", mount))):
            yield _socket_exit(mount.path, "mounts", mount)
        elif mount.access == "write" and (reached := write_reaches(mount.path)):
            message = f"The sandbox is weakened by the writable path {code(mount.path)}.{_lets_write(reached)}"
            fix = f"Replace the writable path {code(mount.path)} with the folders that the work needs."
            yield Exit("sandbox-weakened", f"write {mount.path}", "medium", message, "mounts", mount, fix, "path")


def _profile_path(setting: str) -> str:
    """The path in a setting of the shape `permissions.NAME.filesystem.PATH: write`."""
    return setting.removesuffix(": write").partition(".filesystem.")[2] if setting.endswith(": write") else ""


def _lets_write(reached: str | None) -> str:
    return f" Commands can write to {reached}, and so leave code that later runs outside it." if reached else ""


def _socket_exit(cause: str, fact: str, entry: Item | str) -> Exit:
    message = f"The sandbox opens a socket, {code(cause)}, and the service behind it acts outside."
    return Exit("sandbox-has-exit", cause, "high", message, fact, entry, f"Remove {code(cause)}.", "socket")


def _container_exits(boundary: Boundary) -> Iterator[Exit]:
    ways: dict[str, tuple[str, Item | str]] = {
        way: ("sandbox.host_access", way) for way in sorted(boundary.value("sandbox.host_access") or [])
    }
    # A person may have described the same mount in both places.
    described = " ".join(ways).replace("(", " ").replace(")", " ").split()
    for mount in _mounts_through(boundary, "container"):
        way = mount_reaches_host(mount.path, mount.target or "", read_only=mount.access == "read")
        if way and mount.path not in described and not mount.path.startswith("volume "):
            ways.setdefault(way, ("mounts", mount))
    # A dev container's file does not count against a person's word that the agent runs on the host.
    on_host = boundary.value("sandbox.runs_in") == "host" and is_stated(boundary.origin("sandbox.runs_in"))
    for way, (fact, entry) in ways.items():
        if not on_host or (fact == "mounts" and is_stated(boundary.origin(fact, entry))):
            yield Exit("container-reaches-host", way, "high", _reaches_host(way), fact, entry, _closing(way))


def _closing(way: str) -> str:
    """A way's words end with its path, option or feature in brackets, where it has one."""
    named = way.partition(" (")[2].removesuffix(")").removeprefix("the ").removesuffix(" feature")
    if way == "privileged mode":
        what = "`--privileged` or `privileged: true`"
    elif way.endswith(" capability"):
        what = f"{code(way.split()[1])} from the added capabilities"
    else:
        what = f"the entry with {code(named)}" if named else f"the entry that gives {code(way)}"
    return f"Remove {what}. Or run the container in a VM of its own."


def _reaches_host(ways: str) -> str:
    return f"The container can reach its host through {ways}."


def _mounts_through(boundary: Boundary, wall: str) -> Iterator[Mount]:
    mounts = sorted(boundary.mounts or (), key=lambda one: one.key)
    return (one for one in mounts if one.access != "hidden" and _wall_of(boundary, one) == wall)


def _wall_of(boundary: Boundary, mount: Mount) -> Literal["sandbox", "container"] | None:
    """What a mount is an opening in. A person need not have said: "agent" is the form's default."""
    enabled, runs_in = boundary.value("sandbox.enabled"), boundary.value("sandbox.runs_in")
    stated = is_stated(boundary.origin("mounts", mount))
    if mount.granted_by == "container":
        return "container"
    if mount.granted_by == "sandbox" and enabled is not False:
        return "sandbox"
    if stated and (runs_in in ("container", "vm") or (runs_in is None and boundary.value("sandbox.container_image"))):
        return "container"
    if enabled:
        return "sandbox"
    return "container" if stated and (is_engine_socket(mount.path) or mount.target) else None


def is_stated(origin: Origin | None) -> bool:
    """Whether a person said it: in a form, a manifest, a sheet or the API."""
    return origin is not None and origin.kind in ("person", "shared")


def stated_rules(boundary: Boundary) -> list[Rule]:
    return [rule for rule in boundary.value("policy.rules") or () if is_stated(boundary.origin("policy.rules", rule))]
