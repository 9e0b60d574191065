"""Names the place that a push comes from, so that every clone of a repository gives the same name.

It reads Git's files and runs nothing: many CI images have no `git`, or a checkout that `git` refuses to open.
"""

import configparser
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from audits.core.boundary.digests import digest_of
from audits.reading.remotes import COMMIT_ID, remote_name, within

_MOST_LOCAL_CLONES = 5


def project_folder(path: Path) -> Path:
    """The project that PATH stands for, also where it is its .claude folder, a file in it, or a zip of it."""
    path = path.resolve()
    if path.suffix.lower() == ".zip":
        return path.with_suffix("")
    folder = path if path.is_dir() else path.parent
    return folder.parent if folder.name.startswith(".") and not (folder / ".git").exists() else folder


def places_of(path: Path) -> tuple[str, str]:
    """PATH's name, such as `github.com/acme/shop/app`, and the one that it has or had without a remote."""
    folder = project_folder(path)
    checkout = _checkout_of(folder)
    inside = folder.relative_to(checkout).as_posix()
    git_folder = _git_folder(checkout)
    # Many people's home folders can be clones of one repository.
    is_home = str(checkout) == os.path.realpath(os.path.expanduser("~"))  # noqa: PTH111 (Path.home may raise)
    local = _local_name(git_folder)
    return within(local if is_home else _repository(git_folder), inside), within(local, inside)


def commits_of(path: Path) -> list[str]:
    """The commit that is checked out and that of `origin`'s default branch, as far as Git's files give them."""
    checkout = _checkout_of(project_folder(path))
    own, shared = own_git_folder(checkout), _git_folder(checkout)
    packed = {line.partition(" ")[2]: line.partition(" ")[0] for line in _text(shared / "packed-refs").splitlines()}
    found = []
    for head in (own / "HEAD", shared / "refs/remotes/origin/HEAD"):
        name = _text(head).removeprefix("ref:").strip()
        found.append(_text(shared / name).strip() or packed.get(name, "") if name.startswith("refs/") else name)
    return [one for one in dict.fromkeys(found) if COMMIT_ID.fullmatch(one)]


def _checkout_of(folder: Path) -> Path:
    return next((one for one in (folder, *folder.parents) if os.path.lexists(one / ".git")), folder)


def names_of_repository(path: Path) -> tuple[str, str]:
    """As `places_of`, for a folder that is known to be a repository, bare or not."""
    git_folder = _git_folder(path.resolve())
    return _repository(git_folder), _local_name(git_folder)


def _repository(git_folder: Path) -> str:
    """A clone of a folder on this machine has that folder's name."""
    for _ in range(_MOST_LOCAL_CLONES):
        if not (address := _remote(git_folder)):
            break
        if name := remote_name(address):
            return name
        source = unquote(urlsplit(address).path) if address.startswith("file:") else address
        git_folder = _git_folder(Path(os.path.realpath(git_folder.parent / source)))
    return _local_name(git_folder)


def _local_name(git_folder: Path) -> str:
    """A digest, since a path on this machine may hold a person's name."""
    return f"local/{digest_of(ascii(str(git_folder).removesuffix(f'{os.sep}.git')))[:10]}"


def _git_folder(checkout: Path) -> Path:
    """Where the repository's settings are. A linked work tree and a submodule only point there."""
    if not os.path.lexists(checkout / ".git"):
        return checkout
    folder = own_git_folder(checkout)
    return Path(os.path.realpath(folder / _text(folder / "commondir").strip()))


def own_git_folder(checkout: Path) -> Path:
    """Where its HEAD and index are. In a linked work tree, `.git` is a file that names the folder."""
    return checkout / (_text(checkout / ".git").removeprefix("gitdir:").strip() or ".git")


def _remote(git_folder: Path) -> str:
    """The address of `origin`, or else of the first remote."""
    config = configparser.RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";"))
    try:
        config.read_string("\n".join(line.strip() for line in _text(git_folder / "config").splitlines()))
    except configparser.Error:
        return ""
    remotes = ['remote "origin"', *(name for name in config.sections() if name.startswith("remote "))]
    return next(filter(None, (config.get(name, "url", fallback="") for name in remotes)), "").strip('"')


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").replace("\0", "") if path.is_file() else ""
    except OSError:
        return ""
