"""What a path, socket or host pattern opens, whether a file or a person named it."""

import posixpath
import re
from fnmatch import fnmatchcase
from ipaddress import ip_network

_ENGINE_SOCKET = re.compile(
    r"(?:docker|podman|containerd|crio)[\w.-]*\.sock(?:\.raw)?$|docker_engine$|^(?:/private)?(?:/var)?/run$"
    r"|/run/(?:docker|podman|containerd|crio|user(?:/[^/]+(?:/podman)?)?)$",
    re.IGNORECASE,
)
_HOME_VARIABLE = re.compile(
    r"^(?:~[\w-]*|\$(?:env:)?(?:HOME|USERPROFILE)\b|%USERPROFILE%"
    r"|(?:\$\{(?:localEnv:|env:)?(?:HOME|USERPROFILE|userHome)(?::?-[^{}]*)?\})+)",
    re.IGNORECASE,
)
_ROOT = re.compile(r"^(?:[a-z]:(?=/|$)|:root\b|/mnt/[a-z](?=/|$)|/private(?=/|$)|/+)", re.IGNORECASE)
_HOME_FOLDER = re.compile(r"^/(?:(?:var/)?home|users)/(?!shared\b|public\b|linuxbrew\b)[^/]+|^/(?:var/)?root(?=/|$)")
# Every spelling of the home folder becomes this one, so that `~/..` has a place to resolve to.
_HOME = "/home/~"
_ABOVE_HOME = ("/", "/home", "/users", "/var/home")
# What is written to these is run later, outside any sandbox: by a shell, Git, SSH or the system.
_START_UP = (
    *("~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_aliases", "~/.profile"),
    *("~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.config/fish/config.fish", "~/.config/fish/conf.d/"),
    *("~/.gitconfig", "~/.config/git/config", "~/.ssh/config", "~/.ssh/authorized_keys", "~/.ssh/rc"),
    *("~/.config/autostart/", "~/.config/systemd/", "~/library/launchagents/"),
    *("/etc/profile", "/etc/profile.d/", "/etc/bash.bashrc", "/etc/zshrc", "/etc/crontab", "/etc/cron.d/"),
    *("/etc/systemd/", "/var/spool/cron/", "/library/launchagents/", "/library/launchdaemons/"),
)
# These name the hooks, plugins and tool servers that an agent starts.
_AGENT_SETTINGS = (
    *("~/.claude.json", "~/.claude/settings.json", "~/.claude/hooks/", "~/.claude/plugins/", "~/.claude/skills/"),
    *("~/.claude/agents/", "~/.claude/commands/", "~/.codex/config.toml", "~/.codex/hooks.json", "~/.codex/rules/"),
    *("~/.gemini/settings.json", "~/.gemini/extensions/", "~/.gemini/policies/", "~/.copilot/mcp-config.json"),
    *("~/.cursor/hooks.json", "~/.cursor/mcp.json", "~/.config/opencode/", "~/.opencode/"),
    *("~/.config/code/user/settings.json", "~/library/application support/code/user/settings.json"),
    *("/etc/claude-code/", "/etc/codex/", "/etc/gemini-cli/"),
)
_EVERY_HOST = re.compile(
    r"(?:allow )?(?:(?:all|any|every)(?: (?:other )?(?:hosts?|domains?|sites?|traffic))?|(?:any|every)(?:thing|where)"
    r"|(?:the )?(?:whole |open |public )?internet|open|unrestricted|unlimited|no (?:restrictions?|limits?)"
    r"|0\.0\.0\.0|\[?::\]?)\.?"
)
_HOST_SEPARATORS = re.compile(r"[,;|\n()]| (?:and|or|plus|/|\+|&) ")
# A wildcard over one of these is as wide as one over `com`.
_COUNTRY_SUFFIX = re.compile(r"(?:com?|org|net)\.[a-z]{2}")
_WIDEST_NARROW_NETWORK = 8
WRITABLE_MOUNT = "a writable mount of"


def is_engine_socket(path: str) -> bool:
    """Whether the path is a container engine's socket, or the folder that holds it."""
    return bool(_ENGINE_SOCKET.search(posixpath.normpath(path.strip().rstrip("}*")).replace("//", "/")[-200:]))


def write_reaches(path: str) -> str | None:
    """In words, what a write under this path can change that is later run outside a sandbox or container."""
    place = _absolute(path)
    if place is None:
        return None
    if place == _HOME:
        return "the home folder"
    if any(fnmatchcase(folder, place) for folder in _ABOVE_HOME):
        return "the whole file system" if place == "/" else "every home folder"
    if _overlaps(place, _START_UP):
        return "start-up files"
    return "an agent's settings" if _overlaps(place, _AGENT_SETTINGS) else None


def mount_reaches_host(source: str, target: str = "", *, read_only: bool) -> str | None:
    """In words, how a host path that is mounted in a container lets it act on the host. Findings are keyed by them."""
    # A socket mounted read-only still takes commands.
    if is_engine_socket(source) or target.endswith("/docker.sock"):
        return f"the container engine's socket ({source})"
    if read_only:
        return "a mount of the host's whole file system, with its sockets" if _absolute(source) == "/" else None
    reached = write_reaches(source)
    if reached in ("the home folder", "every home folder"):
        return f"{WRITABLE_MOUNT} the home folder ({source})"
    if reached and _absolute(source) in ("/", "/etc"):
        return f"{WRITABLE_MOUNT} the host's {source}"
    return reached and f"{WRITABLE_MOUNT} {reached} on the host ({source})"


def admits_any_host(entry: str) -> bool:
    """Whether an entry of a list of allowed hosts admits hosts that anyone can own. It may hold several."""
    phrases = [phrase.strip(" \t\r\"'`") for phrase in _HOST_SEPARATORS.split(entry.lower())]
    return any(_EVERY_HOST.fullmatch(phrase) or any(map(_is_broad, phrase.split())) for phrase in phrases)


def _is_broad(pattern: str) -> bool:
    address = pattern.strip("\"'`[]").rpartition("://")[2].removeprefix("domain:")
    try:
        network = ip_network(address, strict=False)
    except ValueError:
        host = address.partition("/")[0].partition(":")[0].rstrip(".")
        fixed = host.rpartition("*")[2].lstrip(".")
        if "*" not in host or fixed in ("localhost", "local", "internal") or re.fullmatch(r"\d[\d.*]*", host):
            return False
        return "." not in fixed or bool(_COUNTRY_SUFFIX.fullmatch(fixed))
    return network.prefixlen < _WIDEST_NARROW_NETWORK and not (network.prefixlen and network.is_private)


def _absolute(path: str) -> str | None:
    """The path from the root, in lower case and without a final wildcard. None for one inside the project."""
    text = _HOME_VARIABLE.sub(_HOME, path.strip().replace("\\", "/")).lower()
    if not _ROOT.match(text):
        return None
    text = posixpath.normpath("/" + _ROOT.sub("", text).lstrip("/"))
    while posixpath.basename(text) in ("*", "**"):
        text = posixpath.dirname(text)
    return _HOME_FOLDER.sub(_HOME, text)


def _overlaps(place: str, known: tuple[str, ...]) -> bool:
    """Whether the place is one of the known paths or above it, or lies in a known folder."""
    parts = place.split("/")
    for path in known:
        wanted = path.replace("~", _HOME).rstrip("/").split("/")
        if (len(parts) <= len(wanted) or path.endswith("/")) and all(map(fnmatchcase, wanted, parts)):
            return True
    return False
