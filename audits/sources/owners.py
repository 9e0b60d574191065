"""Says who owns a path, by a CODEOWNERS file as its forge reads it."""

from codeowners import CodeOwners

from audits.sources.types import ForgeKind

# A forge uses the first of its places that holds a file.
LOCATIONS: dict[ForgeKind, tuple[str, ...]] = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"),
    "git": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
}


def owners_of(kind: ForgeKind, codeowners: str, path: str) -> list[str]:
    """The owners of a file as they are written: `@org/team`, `@name` or an email address."""
    return [name for _, name in CodeOwners(codeowners).of(path)]
