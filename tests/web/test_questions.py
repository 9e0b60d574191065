import re

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import call_command

from audits.actions.deployments import register_deployment
from audits.actions.questions import answer_question
from audits.actions.sources import add_source, remove_source
from audits.core.boundary import Boundary, Credential, Origin
from audits.core.boundary.answers import FOR_THE_TEAM, apply_answers, attribute, left_open
from audits.core.boundary.facts import fact_specs
from audits.core.boundary.one_fact import read_fact
from audits.models import Deployment, Organization, SharedAnswers
from audits.pipeline.actors import COMMAND_LINE
from audits.pipeline.totals import check_totals
from audits.queries.questions import Audience, effect_of
from audits.reading import SourceFile
from tests.support.organization import run_the_tasks, state
from tests.support.repositories import make_repository

REVIEW, PROXY = "approval_gates.diff_review", "egress.perimeter"
REVIEWED = Boundary(approval_gates={"diff_review": True})
FILTERED = Boundary(egress={"perimeter": "filtered"})
WORKFLOW = """\
on: push
jobs:
  fix:
    runs-on: self-hosted
    steps:
      - uses: anthropics/claude-code-action@v1
"""


def fact(deployment, path):
    deployment.refresh_from_db()
    boundary = deployment.current_revision().boundary
    return boundary.value(path), str(boundary.origin(path))


def answer(audience, path, boundary, by):
    """Also checks that the preview named exactly the deployments that then got a new revision."""
    before = dict(Deployment.objects.values_list("pk", "revision_number"))
    foretold = effect_of(by, audience, path, boundary).changed
    answer_question(audience=audience, path=path, answer=boundary, by=by)
    assert set(foretold) == {one.pk for one in Deployment.objects.all() if one.revision_number > before[one.pk]}


@pytest.mark.parametrize("kind", ["file", "default", "person"])
@pytest.mark.parametrize("shown", [True, False])
def test_shared_answer_never_overrides_files(kind, shown):
    read = attribute(Boundary(sandbox={"enabled": shown}), Origin(kind=kind, file="settings.json"))
    team = Origin(kind="person", detail=f"owner{FOR_THE_TEAM}")
    said = attribute(Boundary(sandbox={"enabled": not shown, "runs_in": "vm"}), team)
    result = apply_answers(read, left_open(said, read))
    assert (result.sandbox.enabled, result.sandbox.runs_in, result.conflicts) == (shown, "vm", [])


def test_shared_answer_only_adds_to_a_files_list():
    def credentials(origin, *entries):
        return attribute(Boundary(credentials={"available": list(entries)}), origin)

    read = credentials(Origin(kind="file", file="a.json"), Credential(name="KEY", delivery="environment"))
    team = Origin(kind="person", detail=f"owner{FOR_THE_TEAM}")
    assert apply_answers(read, left_open(credentials(team), read)) == read
    said = credentials(team, Credential(name="KEY", delivery="literal", scoped=True))
    [merged] = apply_answers(read, left_open(said, read)).credentials.available
    assert merged == Credential(name="KEY", delivery="environment", scoped=True)


def test_one_fact_reads_as_in_the_whole_boundary(register):
    answers = Boundary(tool_servers=[{"name": "docs"}], assurances={"threat_model": "Soon"})
    revision = register(answers=answers).current_revision()
    whole, waiting = revision.boundary, {one.fact: one.origin for one in revision.boundary.unconfirmed}
    assert waiting
    for path in fact_specs():
        assert read_fact(path, revision.boundary_json) == (whole.value(path), whole.origin(path) or waiting.get(path))


def test_the_overview_leads_to_the_questions_that_a_baseline_needs(org, deployment, as_user):
    client = as_user(org.security)
    link = re.search(r'href="([^"]*)">Answer the open questions', client.get("/?team=payments").text)[1]
    needed, every = (client.get(url).context["open"] for url in (link.replace("&amp;", "&"), "/questions/"))
    assert 0 < len(needed) < len(every)
    assert {one.spec.path for one in needed} == {one.spec.path for one in every if one.required}


def test_team_answer_is_counted_saved_and_withdrawn(org, register, as_user):
    waiting, other = register(), register(slug="theirs", team=org.other_team)
    own = register(slug="own", answers=Boundary(approval_gates={"diff_review": False}))
    client, url = as_user(org.owner), f"/questions/{REVIEW}/"
    listed = client.get("/questions/?category=scope-creep").context["open"]
    assert [(one.spec.path, one.cells) for one in listed] == [("approval_gates.task_scoped", 2), (REVIEW, 1)]

    form = {"audience": "team:payments", REVIEW: "yes"}
    assert "Give an answer" in client.post(url, form | {REVIEW: ""}).text
    preview = client.post(url, form).text
    assert "It would change 1 deployment<" in preview
    token = re.search(r'name="save" value="(\w+)"', preview)[1]
    assert "Not saved yet" in client.post(url, form | {REVIEW: "no", "save": token}).text
    client.post(url, form | {"audience": "team:search", "save": token})
    assert not SharedAnswers.objects.exists()

    assert "It changes 1 deployment." in client.post(url, form | {"save": token}, follow=True).text
    assert fact(waiting, REVIEW) == (True, "said by owner for the team")
    assert (state(waiting, "scope-creep"), fact(own, REVIEW)[0], fact(other, REVIEW)[0]) == ("declared", False, None)
    assert not as_user(org.outsider).get(url).context["page"]
    assert check_totals(rebuild=False) == []

    client.post(url, {"audience": "team:payments", "withdraw": ""})
    assert state(waiting, "scope-creep") == "unknown"


def test_answers_stay_in_their_place_and_the_closest_counts(org, deployment, as_user):
    files = [SourceFile(".github/workflows/fix.yml", WORKFLOW)]
    job = register_deployment(team=org.team, slug="job", files=files, by=org.owner).deployment
    answer(Audience(), PROXY, FILTERED, org.security)
    answer(Audience(team=org.team), PROXY, Boundary(egress={"perimeter": "none"}), org.owner)
    answer(Audience(), PROXY, Boundary(egress={"perimeter": "open"}), org.security)
    assert (fact(deployment, PROXY)[0], fact(job, PROXY)[0]) == ("none", None)
    answer(Audience(for_ci=True), PROXY, FILTERED, org.security)
    assert (fact(deployment, PROXY)[0], fact(job, PROXY)[0]) == ("none", "filtered")
    with pytest.raises(PermissionDenied):
        answer_question(audience=Audience(), path=PROXY, answer=FILTERED, by=org.owner)


def test_settings_page_shows_every_organization_answer(org, as_user):
    path = "runtime_logs.exported"
    answer_question(audience=Audience(), path=path, answer=Boundary(runtime_logs={"exported": True}), by=org.security)
    assert Organization.current().answers.value(path)
    assert as_user(org.security).get("/settings/answers/").context["form"].initial[path] == "yes"


def test_source_answer_covers_what_it_finds_later_and_goes_with_it(org, tmp_path):
    url = make_repository(tmp_path / "shop", {".claude/settings.json": '{"permissions": {"deny": ["Bash(curl:*)"]}}'})
    source = add_source(name="forge", kind="git", urls=[url], default_team=org.team, by=COMMAND_LINE)
    answer(Audience(source=source), REVIEW, REVIEWED, org.security)
    call_command("sync_sources")
    found = Deployment.objects.get()
    assert fact(found, REVIEW) == (True, "said by security for the source")
    remove_source(source=source, by=org.admin)
    run_the_tasks()
    assert fact(found, REVIEW)[0] is None
