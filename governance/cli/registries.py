"""The user's own package registries. They are asked through `npm` and `pip`, which know their settings."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from audits.core.parsing.spec import parse_version
from governance.cli.terminal import complain

_UV_INDEX = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")
_VARIABLES = ("npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", *_UV_INDEX, "GOPROXY")
_SETTINGS = (".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".cargo/config.toml")
# A repository chose these words, so none may be read as an option, a path or an address.
_NAME = re.compile(r"(?:@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*", re.IGNORECASE | re.ASCII)
_RANGE = re.compile(r"(?:[\w^~<>=*][\w.^~<>=* -]*)?", re.ASCII)
_VERSION = re.compile(r"\d[\w.+!-]*", re.ASCII)
_SECONDS = 60


def own_settings() -> list[str]:
    """The texts in which the user names a registry. Nothing is asked of the network."""
    texts = [f"registry={os.environ[name]}" for name in _VARIABLES if name in os.environ]
    for name in _SETTINGS:
        with suppress(OSError, RuntimeError):
            texts.append((Path.home() / name).read_text(encoding="utf-8", errors="replace"))
    return texts


def current_version(package: str, wanted: str) -> str | None:
    """The version that a server gets today. `wanted` is the tag or range that it asks for, if any."""
    ecosystem, _, name = package.partition(":")
    version = None
    if _NAME.fullmatch(name) and _RANGE.fullmatch(wanted):
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            version = _from_npm(name, wanted) if ecosystem == "npm" else _from_pypi(name, wanted)
    if version and _VERSION.fullmatch(version):
        return version
    complain(f"Your registry gave no version for {package} {wanted}".rstrip() + ", so it stays unpinned.")
    return None


def _from_npm(name: str, wanted: str) -> str | None:
    spec = f"{name}@{wanted or 'latest'}"
    found = json.loads(_run(shutil.which("npm") or "npm", "view", "--json", "--no-update-notifier", spec, "version"))
    return max(map(str, found), key=parse_version, default=None) if isinstance(found, list) else str(found)


def _from_pypi(name: str, wanted: str) -> str | None:
    pip = [program] if (program := shutil.which("pip") or shutil.which("pip3")) else [sys.executable, "-m", "pip"]
    # `uvx` starts most of these servers, so its index comes first.
    index = next(filter(None, map(os.environ.get, _UV_INDEX)), None)
    options = ("--disable-pip-version-check", "--no-input", "--ignore-requires-python")
    listing = _run(*pip, "index", "versions", *options, name, **({"PIP_INDEX_URL": index} if index else {}))
    # The newest version need not lie in a range that has an upper end.
    is_open = wanted in ("", "latest") or re.fullmatch(r">=?[\d.]+", wanted)
    return found[1] if is_open and (found := re.match(r"\S+ \((\S+)\)", listing)) else None


def _run(*command: str, **variables: str) -> str:
    # Outside the repository, whose own settings could send the user's token to another host.
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=_SECONDS,
        ).stdout
