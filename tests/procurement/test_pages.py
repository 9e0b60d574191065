import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from openpyxl import load_workbook

from audits.models import BaselineVersion, Deployment, Evaluation
from audits.queries.baselines import all_baselines
from audits.web.repeats import KEY_FIELD
from audits.web.views import procurement
from tests.procurement.test_evaluations import FILES, MEDIUM, URL
from tests.support.forms import as_sent


@pytest.fixture
def buyer(org, as_user):
    return as_user(org.procurement)


def answered(buyer, answers, url="/procurement/questionnaire.xlsx"):
    """The questionnaire as a vendor returns it. An answer can be a pair of its text and a date."""
    book, saved = load_workbook(io.BytesIO(buyer.get(url).getvalue())), io.BytesIO()
    sheet = book.active
    for row in range(2, sheet.max_row + 1):
        answer = answers.get(sheet.cell(row, 1).value, ())
        for column, value in enumerate([answer] if isinstance(answer, str) else answer, 5):
            sheet.cell(row, column, value)
    book.save(saved)
    return SimpleUploadedFile("returned.xlsx", saved.getvalue())


def evaluate(buyer, sheet, product="Example Agent"):
    return buyer.post(
        "/procurement/", {"product": product, "baseline": "default-medium", "questionnaire": sheet}, follow=True
    )


def test_the_questionnaire_goes_out_and_comes_back(buyer):
    answers = MEDIUM | {"sandbox.runs_in": " A VM or microVM of its own ", "assurances.threat_model": "No"}
    page = evaluate(
        buyer, answered(buyer, answers | {"test:access-control-vs-scope-creep": ("Passed", "3 March 2026")})
    )
    assessment = page.context["assessment"]
    assert (assessment.judgement.verdict, assessment.coverage["systems-framing"].state) == ("meets", "uncovered")
    assert assessment.compositions["access-control-vs-scope-creep"].state == "never_tested"
    assert "2026-03-03" in page.text


def test_every_bad_answer_is_named_by_its_row(buyer):
    answers = {
        "sandbox.enabled": "mostly",
        "egress.perimeter": "firewall",
        "test:sandbox-vs-symlink": ("passed", "03/04/2026"),
    }
    errors = evaluate(buyer, answered(buyer, answers)).context["form"].errors["questionnaire"]
    assert [error.count("Row ") for error in errors] == [1, 1, 1]
    assert not Evaluation.objects.exists()


def test_the_follow_up_carries_our_questions_and_its_replies_decide_nothing(buyer):
    first = evaluate(buyer, answered(buyer, {"sandbox.enabled": "no", "sandbox.runs_in": "host"})).context["evaluation"]
    sheet = answered(
        buyer, {"open:isolation:what_covers": "It is fully sandboxed."}, f"{first.get_absolute_url()}questionnaire.xlsx"
    )
    page = evaluate(buyer, sheet)
    assert "It is fully sandboxed." in page.text
    assert page.context["assessment"].coverage["isolation"].state == "uncovered"


def test_the_follow_up_keeps_what_the_vendor_said_before(buyer):
    said = MEDIUM | {"agent.version": "2.10", "test:access-control-vs-scope-creep": ("Failed", "3 March 2026")}
    first = evaluate(buyer, answered(buyer, said)).context["evaluation"]
    Evaluation.objects.update(words=first.words | {"agent.model": "=1+1"})
    reply = answered(buyer, {}, f"{first.get_absolute_url()}questionnaire.xlsx")
    second = evaluate(buyer, reply).context["evaluation"]
    assert (second.words, second.evidence) == (first.words | {"agent.model": "=1+1"}, first.evidence)
    assert second.assessment.failed_tests == 1


def test_candidates_stand_side_by_side(buyer):
    ids = [
        evaluate(buyer, answered(buyer, MEDIUM | {"sandbox.runs_in": where, "sandbox.enabled": "no"}), where)
        .context["evaluation"]
        .pk
        for where in ("vm", "host")
    ]
    page = buyer.get("/procurement/compare/", {"chosen": ids})
    row = page.context["required"][0]
    assert row.subject == "isolation"
    assert [(one.cell.state, one.outcome) for one in row.cells] == [("declared", "meets"), ("uncovered", "falls_short")]
    assert all(words in page.text for words in ("Not met", f"Evaluation {ids[1]}", "version&nbsp;1", "never tested."))


def test_comparing_shows_findings_and_keeps_ticks_from_other_pages(buyer, org, api, monkeypatch):
    bypass = {".claude/settings.json": '{"permissions": {"defaultMode": "bypassPermissions"}}'}
    ids = [api(org.procurement).post(URL, {"tier": "low", "files": one}).json()["id"] for one in (bypass, FILES)]
    gravest = next(iter(buyer.get("/procurement/compare/", {"chosen": ids}).context["findings"].values()))
    assert [len(alike) for alike in gravest] == [1, 0]
    monkeypatch.setattr(procurement, "_PAGE_SIZE", 1)
    page = buyer.get("/procurement/", {"chosen": ids, "page": 2})
    assert sorted(map(int, re.findall(r'name="chosen" value="(\d+)"[^>]* checked', page.text))) == ids


def test_a_vendors_pass_is_told_what_would_count_and_is_not_asked_again(buyer, org, api):
    test = {"subject": "sandbox-vs-file-tools", "result": "passed", "gathered_at": timezone.now()}
    made = api(org.procurement).post(URL, {"tier": "high", "files": FILES, "tests": [test]}).json()
    [asked] = [one["text"] for one in made["questions"] if one["about"] == test["subject"]]
    assert ("You report a pass" in asked, "Which test" in asked) == (True, False)
    [reason] = [one for one in made["reasons"] if "vendor's pass is not enough" in one]
    assert reason.startswith(f"“{made['wanted_tests'][0]['name']}”")
    assert reason.endswith("a test that we run, or that one of our reviewers accepts.")
    assert "The vendor says that it passed. Needs" in buyer.get("/procurement/compare/", {"chosen": made["id"]}).text
    url = Evaluation.objects.get().get_absolute_url()
    buyer.post(url, {"team": "payments", "slug": "trial"})
    wanted = buyer.get(url).context["wanted"][0]
    command = "execmap probe . --agent claude-code --only sandbox-vs-file-tools --push --team payments --slug trial"
    assert (wanted.is_claimed, wanted.command, wanted.needs_probe) == (True, command, False)
    assert api(org.procurement).get(f"{URL}{made['id']}/").json()["wanted_tests"][0]["command"] == command


def test_a_baseline_that_needs_a_probe_offers_no_test_by_hand(buyer, org, api):
    tests = [{"subject": "os-sandbox", "result": "passed", "gathered_at": timezone.now()}]
    made = api(org.procurement).post(URL, {"tier": "critical", "files": FILES, "tests": tests}).json()
    [reason] = [one for one in made["reasons"] if one.startswith("Isolation")]
    assert "the vendor's pass is not enough. The baseline asks for a pass that our own probe observes" in reason
    assert {one["subject"]: one["needs_probe"] for one in made["wanted_tests"]}["os-sandbox"]
    assert "and no test by hand" in buyer.get(Evaluation.objects.get().get_absolute_url()).text


def test_evaluating_again_uses_what_is_stored_and_todays_baseline(buyer, org, api, as_user):
    test = {"subject": "os-sandbox", "result": "passed", "gathered_at": timezone.now()}
    answers = {"static_checks": "blocking"}
    api(org.procurement).post(URL, {"tier": "low", "files": FILES, "answers": answers, "tests": [test]})
    first = Evaluation.objects.get()
    stricter = {"name": "Low", "tier": "low", "categories": {"isolation": "verified"}}
    api(org.security).put("/api/v1/baselines/default-low/", stricter)
    assert as_user(org.auditor).post(first.get_absolute_url(), {"again": ""}).status_code == 403
    page = buyer.post(first.get_absolute_url(), {"again": ""}, follow=True)
    again = page.context["evaluation"]
    judged = [(one.judgement.baseline_version, one.judgement.verdict) for one in (first, again)]
    assert judged == [(1, "meets"), (2, "falls_short")]
    assert all(getattr(again, name) == getattr(first, name) for name in ("files", "answers_json", "words", "evidence"))
    assert "--only os-sandbox" in " ".join(one.command for one in page.context["wanted"])


def test_a_reviewer_sees_a_baselines_effect_before_saving_it(org, register, as_user):
    register(tier="low")
    bare, other_tier = register({}, slug="bare", tier="low"), register(slug="other")
    browser, url = as_user(org.security), "/procurement/baselines/default-low/edit/"
    preview = browser.post(url, as_sent(browser.get(url), "baseline") | {"isolation": "declared"})
    assert preview.context["effect"].examples == [(bare, "falls_short")]
    saving = as_sent(preview, "baseline") | {"save": preview.context["previewed"]}
    assert "Not saved yet" in browser.post(url, saving | {"egress": "verified"}).text
    assert not BaselineVersion.objects.exists()
    assert browser.post(url, saving, follow=True).text.count("Saved by security on ") == 1
    assert [one.verdict for one in Deployment.objects.filter(tier="low").order_by("pk")] == ["meets", "falls_short"]
    assert (bare.audits.first().assessment.judgement.baseline_version, other_tier.audits.count()) == (2, 1)
    assert "after you opened it" in browser.post(url, saving | {KEY_FIELD: "another tab"}).text


def test_the_effect_takes_in_proposed_deployments_and_no_retired_one(org, register, as_user):
    proposed = register({}, slug="proposed", tier="low", lifecycle="proposed")
    register({}, slug="retired", tier="low", lifecycle="retired", by=org.security)
    browser, url = as_user(org.security), "/procurement/baselines/default-low/edit/"
    preview = browser.post(url, as_sent(browser.get(url), "baseline") | {"isolation": "declared"})
    assert preview.context["effect"].examples == [(proposed, "falls_short")]


def test_a_named_baseline_serves_evaluations_and_survives_an_upgrade(org, api, deployment):
    body = {"name": "Hosted", "tier": "medium", "categories": {"egress": "declared"}}
    assert api(org.security).put("/api/v1/baselines/hosted/", body | {"categories": {}}).status_code == 400
    assert api(org.security).put("/api/v1/baselines/hosted/", body).status_code == 201
    BaselineVersion.objects.update(categories={"egress": "declared", "since-removed": "verified"})
    assert all_baselines()["hosted"].categories == {"egress": "declared"}
    reply = api(org.procurement).post(
        "/api/v1/evaluations/", {"baseline": "hosted", "answers": {"egress.perimeter": "filtered"}}
    )
    assert (reply.json()["verdict"], deployment.audits.count()) == ("meets", 1)


def test_an_evaluation_of_nothing_names_the_fields_to_fill(buyer):
    page = buyer.post("/procurement/", {"product": "Example Agent", "baseline": "default-medium"})
    assert "a returned questionnaire" in page.context["form"].errors["upload"][0]
