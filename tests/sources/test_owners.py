import pytest

from audits.sources.owners import owners_of

PATH = "apps/my shop/.claude/settings.json"


@pytest.mark.parametrize(
    ("kind", "text", "owners"),
    [
        ("github", "* @a\n/apps/ @acme/b b@example.com # @c", ["@acme/b", "b@example.com"]),
        ("github", "* @a\napps/my\\ shop/ @b", ["@b"]),
        ("github", "* @a\n/apps/", []),
        ("github", "* @a\n.claude/settings.json @b\napps/* @c", ["@a"]),
        ("github", "* @a\n!*.json @b\n[ @c\n[z-a] @d\n/ @e\n!", ["@a"]),
        ("github", "* @a\n" + "**/*" * 40 + "*?" * 20 + "x @b", ["@a"]),
        ("gitlab", "* @a\n.claude/settings.json @b @@maintainer", ["@b"]),
        ("gitlab", "* @a\n^[Apps][2] @b\napps/\n[Docs] @c\n*.md", ["@b", "@a"]),
        ("gitlab", "[Apps]\n* @a\n[apps]\n*.json @b", ["@b"]),
        ("gitlab", "* @a\n[Apps]\n!*.json\napps/ @b", ["@a"]),
        ("gitea", ".* @a\napps/.*\\\\.json @b\napps @c", ["@b", "@a"]),
        ("gitea", "!docs/.* @a\n!apps/.* @b", ["@a"]),
        ("gitea", "* @a\n/apps/ @b\n/docs/ @c\n( @d", ["@b", "@a"]),
        ("git", "* @a\n[Apps] @b\n/apps/", ["@b", "@a"]),
    ],
)
def test_each_forge_has_its_dialect(kind, text, owners):
    assert owners_of(kind, text, PATH) == owners
