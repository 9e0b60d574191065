"""Keeps a branch of execmap's own at one commit on top of a given one. It is the same on every forge."""

import re
from collections.abc import Mapping
from hashlib import sha256

from audits.core.parsing.paths import clean_path
from audits.core.parsing.types import InputError
from audits.sources.git import BranchHead, GitRemote, as_lines
from audits.sources.trees import Tree
from audits.sources.types import SourceError


def push_branch(
    remote: GitRemote, head: BranchHead, branch: str, commit: str, files: Mapping[str, bytes], subject: str
) -> bool:
    """Returns False, and changes nothing, where the branch ends in a commit that execmap did not make."""
    if not head.branch or branch.casefold() == head.branch.casefold():
        raise SourceError(f"{branch} may be the default branch, to which execmap never pushes.")
    ref, old, message = f"refs/heads/{branch}", "", ""
    if f"\t{ref}\n" in remote.ask("ls-remote", "origin", ref, online=True) + "\n":
        old = remote.fetch_trees(ref, commit)
        header, _, message = remote.ask("cat-file", "commit", old).partition("\n\n")
        if _trailer(*re.findall(r"^(?:tree|parent) (\w+)$", header, re.MULTILINE)) not in message:
            return False
    # With the default branch's commit at hand, a push leaves out all that the server has.
    if remote.fetch_trees("HEAD", commit) != commit:
        remote.fetch_trees(commit, commit)
    tree = _write_tree(remote, commit, files)
    if (trailer := _trailer(tree, commit)) not in message:
        new = remote.ask("commit-tree", tree, "-p", commit, given=as_lines([subject, "", trailer]))
        # The lease fails the push if someone has pushed meanwhile.
        lease = f"--force-with-lease={ref}:{old}"
        remote.run("push", "--quiet", "--no-thin", lease, "origin", f"{new}:{ref}", online=True)
    return True


def _trailer(*tree_and_parents: str) -> str:
    """It marks a commit as execmap's, and stops fitting once someone amends or rebases that."""
    return f"Execmap-Change: {sha256(' '.join(tree_and_parents).encode()).hexdigest()[:20]}"


def _write_tree(remote: GitRemote, commit: str, files: Mapping[str, bytes]) -> str:
    base, entries = Tree(remote, commit), []
    for path, data in files.items():
        try:
            if clean_path(path).lstrip("/") != path or ".git" in path.lower().split("/"):
                raise InputError("it is not a path in a repository")
            base.refuse_links(path)
        except InputError as error:
            raise SourceError(f"{path!r} cannot be changed: {error.cause}.") from None
        blob = remote.ask("hash-object", "-w", "--stdin", given=data)
        if blob != base.ids.get(path):
            entries += ["--cacheinfo", f"{100755 if path in base.executables else 100644},{blob},{path}"]
    if not entries:
        raise SourceError("The repository holds these files already, so there is nothing to propose.")
    remote.run("read-tree", commit)
    remote.run("update-index", "--add", *entries)
    return remote.ask("write-tree", "--missing-ok")
