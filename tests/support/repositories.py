"""Real Git repositories in a test's own folders."""

import os
import subprocess
from dataclasses import dataclass

_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass
class Entry:
    """What is not a plain file. Mode 120000 is a link to `content`, and 160000 a submodule at that commit."""

    mode: int
    content: str


def git(folder, *arguments, given=b""):
    identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
    done = subprocess.run(
        ["git", *identity, "-C", folder, *arguments], input=given, env=_ENVIRONMENT, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def make_repository(folder, files=None):
    """Makes a bare one with `main` at a commit of `files`, or empty without them. Returns its `file://` address."""
    folder.mkdir(parents=True)
    git(folder, "init", "--bare", "--template=", "--initial-branch=main")
    if files is not None:
        add_commit(folder, files, parent=None)
    return folder.as_uri()


def add_commit(folder, files, branch="main", parent="main"):
    """Each path has a text, bytes or an Entry, or None to delete it."""
    stream = f"commit refs/heads/{branch}\ncommitter tester <tester@example.com> 1700000000 +0000\ndata 0\n".encode()
    stream += f"from refs/heads/{parent}^0\n".encode() if parent else b""
    for path, content in files.items():
        name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
        mode, content = (content.mode, content.content) if isinstance(content, Entry) else (100644, content)
        data = content.encode() if isinstance(content, str) else content
        if data is None:
            stream += b"D %s\n" % name
        elif mode == 160000:
            stream += b"M 160000 %s %s\n" % (data, name)
        else:
            stream += b"M %d inline %s\ndata %d\n%s\n" % (mode, name, len(data), data)
    git(folder, "fast-import", "--quiet", given=stream)
