import pytest

from tests.cli.samples import SETTINGS
from tests.support.workflows import JOB, PATH, runs, workflow

FILES = workflow(runs("claude -p x --dangerously-skip-permissions")) | {
    SETTINGS: {"permissions": {"defaultMode": "default"}},
    "execmap.yaml": "team: payments\nslug: shop\n",
}


@pytest.fixture
def folder(repo):
    return repo(FILES)


def test_explain_answers_for_the_job_only_when_asked(execmap, folder):
    assert execmap("explain", folder, "make").out.startswith("ASK")
    assert execmap("explain", folder, "make", "--job", "agent").out.startswith("ALLOW")
    unknown = execmap("explain", folder, "make", "--job", "other")
    assert (unknown.code, JOB in unknown.err) == (2, True)


def test_sarif_and_the_known_list_keep_a_jobs_findings_apart(execmap, folder, tmp_path):
    known = ("--known", tmp_path / "known.json")
    assert "Who can start it: Anyone" in execmap("scan", folder, *known, "--update-known").out
    assert f'"job": "{JOB}"' in known[1].read_text()
    results = execmap("scan", folder, *known, "--format", "sarif").json()["runs"][0]["results"]
    (found,) = [one for one in results if one["properties"]["rule"] == "agent-open-to-outsiders"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == PATH
    assert (found["properties"]["job"], len(found["suppressions"])) == (JOB, 1)


def test_a_job_takes_no_slug_from_the_repositorys_own_deployment(execmap, folder):
    sent = execmap("push", folder, "--dry-run").json()
    assert [(one["path"].split("/")[-2], one["body"].get("job")) for one in sent] == [
        ("shop", None),
        ("shop--_ci--ci--agent-claude-code", JOB),
    ]
    assert PATH not in sent[0]["body"]["files"]
    (alone,) = execmap("push", folder, "--job", JOB, "--slug", "bot", "--dry-run").json()
    assert alone["path"].endswith("/bot/")


def test_a_job_without_a_team_does_not_stop_the_folders_from_being_pushed(execmap, repo):
    folder = repo({PATH: FILES[PATH], f"pay/{SETTINGS}": {}, "pay/execmap.yaml": "team: payments\n"})
    result = execmap("push", folder, "--dry-run")
    assert (result.code, [one["body"].get("folder") for one in result.json()]) == (0, ["pay"])
    assert f"{JOB} is not pushed" in result.err
