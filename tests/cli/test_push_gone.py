"""A push retires the deployments whose files have left the repository."""

import shutil

from audits.models import Deployment
from tests.cli.test_push import TEAM, connect, sent  # noqa: F401

SETTINGS = {"permissions": {"deny": ["Bash(curl:*)"]}}
FILES = {f"{folder}.claude/settings.json": SETTINGS for folder in ("", "api/", "examples/demo/")}


def test_only_a_whole_push_retires_and_files_bring_it_back(sent, repo, execmap):  # noqa: F811
    def push(*options):
        done = execmap("push", shop, *TEAM, *options)
        return done, sorted(Deployment.objects.filter(lifecycle="retired").values_list("slug", flat=True))

    shop = repo(FILES)
    push("--folder", "examples/demo")
    push("--tier", "medium")
    assert Deployment.objects.count() == 3
    shutil.rmtree(shop / "api")
    assert push("--agent", "claude-code")[1] == []
    repo({".claude/settings.json": "{"})
    assert push()[1] == []
    repo({".claude/settings.json": SETTINGS})
    assert push()[1] == ["shop--api-claude-code"]
    repo(FILES)
    assert push("--tier", "high")[1] == []
    for folder in ("api", ".claude"):
        shutil.rmtree(shop / folder)
    done, retired = push()
    assert (done.code, retired, done.out.count("a reviewer decides")) == (0, [], 2)
