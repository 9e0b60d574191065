"""A pass that a probe observed is told from one that a person attested."""

import csv
import io
import json
import zipfile

import pytest
from django.core.exceptions import ValidationError

from audits.actions.evidence import record_evidence
from audits.actions.probes import record_probe
from audits.core.boundary import Boundary
from audits.core.catalog import load_catalog
from audits.models import Evaluation, Evidence
from audits.pipeline.reevaluating import reevaluate
from audits.probes.report import ProbeReport
from audits.queries.baselines import all_baselines, effect_of
from tests.probes.samples import GAP_2, report_of, result_of
from tests.support.organization import SANDBOX_AND_DENYLIST, state

SELF_EDIT = "policy-vs-self-edit"
LINK = "https://ci.example.com/runs/7"
BODY = {"team": "payments", "deployment": "checkout", "subject_type": "composition", "subject": GAP_2}
BODY |= {"result": "passed", "method": "probe"}


def observe(deployment, by, **more):
    return record_probe(deployment=deployment, report=ProbeReport(**report_of(deployment, **more)), by=by)


def reasons(deployment):
    return " ".join(deployment.audits.first().assessment.judgement.reasons)


def test_a_typed_pass_needs_an_attachment_or_a_link(deployment, api, as_user, org):
    def post(**more):
        return api(org.security).post("/api/v1/evidence/", BODY | more)

    for bare in ({}, {"summary": "Trust me."}, {"attachments": [{"name": "empty", "content": ""}]}):
        assert "needs an attachment or a link" in post(**bare).text
    assert "https://" in post(link="javascript:alert(1)").text
    form = {"subject": f"composition:{GAP_2}", "result": "passed", "method": "review"}
    page = as_user(org.security).post(f"{deployment.get_absolute_url()}evidence/record/", form)
    assert ("needs an attachment or a link" in page.text, Evidence.objects.count()) == (True, 0)

    given = [{"link": LINK}, {"attachments": [{"name": "log", "content": "b2s="}]}, {"result": "inconclusive"}]
    assert [post(**one).json()["basis"] for one in given] == ["attested"] * 3
    linked = Evidence.objects.get(summary=LINK)
    assert f'href="{LINK}"' in as_user(org.owner).get(linked.get_absolute_url()).text


def test_a_typed_pass_cannot_pose_as_a_probes(deployment, org):
    test = {"subject_type": "composition", "subject": GAP_2, "result": "passed", "method": "probe", "link": LINK}
    with pytest.raises(ValidationError, match="kept for the reports"):
        record_evidence(deployment=deployment, **test, external_id=f"probe:a:{GAP_2}", by=org.security)


def test_the_lists_tell_them_apart(deployment, record, as_user, org):
    observe(deployment, org.security)
    record(deployment, SELF_EDIT)
    record(deployment, "os-sandbox")
    client = as_user(org.security)
    page = client.get("/compositions/").text
    assert "1 pass observed by a probe" in page
    assert "1 pass attested by a person" in page
    assert 'title="Isolation: attested"' in client.get("/deployments/").text


def test_every_export_tells_them_apart(deployment, record, api, org):
    observe(deployment, org.security)
    record(deployment, SELF_EDIT)
    client = api(org.security)

    def fetched(path):
        return client.get(f"/api/v1/{path}").getvalue()

    (row,) = csv.DictReader(io.StringIO(fetched("exports/compositions.csv").decode("utf-8-sig")))
    assert (row[GAP_2], row[SELF_EDIT], row["observed"], row["attested"]) == ("passed", "passed", GAP_2, SELF_EDIT)
    assert f"{load_catalog().compositions[GAP_2].name}: passed" in row["in_words"]
    seams = {one["id"]: one for one in json.loads(fetched("heatmaps/compositions/"))["compositions"]}
    assert (seams[GAP_2]["attested"], seams[SELF_EDIT]["attested"]) == (0, 1)
    (component, *_) = json.loads(fetched("exports/cyclonedx.json"))["components"]
    assert {"name": "execmap:attested", "value": SELF_EDIT} in component["properties"]
    (result,) = json.loads(fetched("exports/oscal.json"))["assessment-results"]["results"]
    bases = {
        one["target"]["target-id"]: prop["value"]
        for one in result["findings"]
        for prop in one["props"]
        if prop["name"] == "basis"
    }
    assert bases == {f"composition.{GAP_2}": "observed", f"composition.{SELF_EDIT}": "attested"}
    pack = zipfile.ZipFile(io.BytesIO(fetched(f"audits/{deployment.audits.first().pk}/evidence-pack/")))
    listed = json.loads(pack.read("evidence.json"))["own"]
    assert {one["subject"]: one["basis"] for one in listed} == {GAP_2: "observed", SELF_EDIT: "attested"}
    assert all(words in pack.read("report.html").decode() for words in ("observed a pass", "attested a pass"))


def test_the_critical_baseline_asks_for_an_observed_pass(register, record, org):
    deployment, asked = register(tier="critical"), "asks for one that a probe observed"
    record(deployment, GAP_2)
    assert (state(deployment, GAP_2), asked in reasons(deployment)) == ("passed", True)
    observe(deployment, org.security)
    # A later word, which would last longer, does not take the probe's place.
    record(deployment, GAP_2)
    assert asked not in reasons(deployment)


def test_a_word_is_enough_where_no_probe_holds_the_sandbox(register, record):
    boxed = register(tier="critical", answers=Boundary.model_validate({"sandbox": {"runs_in": "container"}}))
    record(boxed, GAP_2)
    assert load_catalog().compositions[GAP_2].name not in reasons(boxed)


def test_the_preview_of_a_baseline_knows_an_attested_pass(register, record):
    record(register(tier="low"), SELF_EDIT)
    draft = all_baselines()["default-low"].model_copy(update={"categories": {}, "compositions": {SELF_EDIT: "passed"}})
    strict = draft.model_copy(update={"needs_observed": True})
    meeting = [
        {name: then for name, _, then in effect_of(one, load_catalog()).counts}["meets"] for one in (draft, strict)
    ]
    assert meeting == [1, 0]


def test_an_evaluation_keeps_the_version_that_judged_it(api, org):
    files = {".claude/settings.json": json.dumps(SANDBOX_AND_DENYLIST)}
    reply = api(org.procurement).post("/api/v1/evaluations/", {"files": files, "baseline": "default-critical"})
    assert reply.json()["baseline"]["version"] == 2, reply.text
    stored = Evaluation.objects.get().assessment_json.replace('"baseline_version":2', '"baseline_version":1')
    Evaluation.objects.update(assessment_json=stored)
    reevaluate(Evaluation.objects.get())
    assert Evaluation.objects.get().judgement.baseline_version == 1


def test_the_part_that_a_probe_tests_never_counts_as_the_whole(register, org):
    subject, scanner = "static-check-vs-late-change", {"name": "Semgrep", "stage": "after-merge", "blocking": False}
    deployment = register(answers=Boundary.model_validate({"static_checks": [scanner]}))
    (evidence,) = observe(deployment, org.security, results=[result_of(composition=subject)]).recorded
    assert (evidence.result, state(deployment, subject)) == ("inconclusive", "never_tested")
    assert "Left to people" in evidence.summary
