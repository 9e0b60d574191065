"""After the analysis changes, what is stored is read again."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command

from audits import tasks
from audits.actions import acceptances
from audits.actions.evaluations import evaluate
from audits.actions.reviews import ask_for_audit
from audits.agents import policy
from audits.core.boundary import Fault
from audits.core.parsing import limits
from audits.models import Audit, AuditRequest, Cleanup, Evaluation, Event, Message, Posture, RevisionFile, Target
from audits.pipeline import queue
from audits.pipeline.cleaning import clean_stored_values
from audits.queries import analysis, stored_files
from audits.queries.catalog import current_catalog
from audits.queries.dropped_values import cleaned_file
from audits.queries.log import damage
from audits.reading import SourceFile
from audits.spreadsheets.questionnaire import VendorTest
from tests.support.organization import SANDBOX_AND_DENYLIST, claude_files, run_the_tasks, state

OPEN = SANDBOX_AND_DENYLIST | {"permissions": {"allow": ["Bash(python:*)"], "deny": ["Bash(curl:*)"]}}
SOON = datetime.now(UTC) + timedelta(days=30)
NEW_FAULT = Fault(rule="rule-shadowed", cause="new", severity="high", message="Newly found.", fix="Mend it.")


def upgrade():
    Posture.objects.update(analysis_stamp="an earlier analysis")
    Evaluation.objects.update(analysis_stamp="an earlier analysis")


def rules(deployment):
    return set(deployment.findings.open().values_list("rule", flat=True))


@pytest.fixture
def finds_more(monkeypatch):
    analyse = policy.policy_faults
    return lambda: monkeypatch.setattr(policy, "policy_faults", lambda boundary: [*analyse(boundary), NEW_FAULT])


@pytest.mark.parametrize(
    "name", ["agents/x/x.json", "core/policy/x.py", "core/assessment/x.py", "reading/x.py", "queries/stored_files.py"]
)
def test_the_stamp_follows_the_code_and_its_data(name, tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "_AUDITS", tmp_path)
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / "probes").mkdir()
    for required in ("copies.py", "setups.py"):
        (tmp_path / "probes" / required).touch()
    stamps = set()
    for text in ("one", "two", "one"):
        (tmp_path / name).write_text(text)
        stamps.add(analysis.analysis_stamp.__wrapped__())
    assert len(stamps) == 2


def test_the_stamp_names_only_sources_that_exist():
    """One that was renamed would silently drop out of it."""
    names = [*analysis._PACKAGES, *(f"queries/{name}.py" for name in analysis._QUERIES)]
    assert [name for name in names if not (analysis._AUDITS / name).exists()] == []


def test_a_new_fault_is_found_with_no_upload_and_one_audit_says_why(register, finds_more):
    deployment = register(OPEN)
    upgrade(), finds_more()
    Posture.objects.update(catalog_stamp="an earlier catalog")
    tasks.sweep(), run_the_tasks(), run_the_tasks()
    audit, _registered = deployment.audits.all()
    assert (audit.trigger, audit.revision.number) == ("analysis", 1)
    assert "analysis changed" in audit.detail
    assert "rule-shadowed" in rules(deployment)
    assert list(damage([])) == []


def test_files_that_read_differently_make_a_revision(register, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("audits.reading.reading._assume_surroundings", lambda _: None)
        deployment = register()
    upgrade(), run_the_tasks(), deployment.refresh_from_db()
    revision = deployment.current_revision()
    assert (revision.number, revision.boundary.sandbox.runs_in) == (2, "host")
    assert "analysis changed" in revision.cause


def test_an_audit_taken_meanwhile_keeps_the_findings_and_does_not_stand_in_for_the_reading(org, register, finds_more):
    deployment = register(OPEN)
    upgrade(), finds_more()
    assert ask_for_audit(deployment=deployment, by=org.owner).changes == []
    run_the_tasks()
    assert {"rule-shadowed", "allow-runs-anything"} <= rules(deployment)


def test_where_nothing_changed_evidence_and_acceptances_stand_and_nobody_is_told(org, register, record):
    deployment = register(OPEN)
    record(deployment)
    finding = deployment.findings.get(rule="allow-runs-anything")
    asked = acceptances.request_acceptances(findings=[finding], reason="Needed.", ends_at=SOON, by=org.owner)
    acceptances.decide_acceptances(acceptances=asked, approve=True, by=org.security)
    before = Posture.objects.get().assessment
    Target.objects.create(name="Hook", kind="webhook", url="http://127.0.0.1/")
    upgrade(), tasks.sweep(), tasks.take_audits()
    assert (deployment.audits.first().trigger, Posture.objects.get().assessment) == ("analysis", before)
    assert not Message.objects.exists()


def test_prepare_queues_it_and_opening_a_deployment_does_not_wait_for_a_worker(org, register, finds_more, as_user):
    deployment, _retired = register(), register(slug="old", lifecycle="retired", by=org.security)
    upgrade(), finds_more()
    call_command("prepare")
    assert list(AuditRequest.objects.values_list("deployment", flat=True)) == [deployment.pk]
    as_user(org.owner).get(deployment.get_absolute_url())
    assert "rule-shadowed" in rules(deployment)


def test_an_upload_before_its_turn_makes_the_reading_needless(register):
    register()
    upgrade(), tasks.sweep(), register(OPEN), run_the_tasks()
    assert not Audit.objects.filter(trigger="analysis").exists()


def test_a_worker_that_dies_leaves_the_work_for_the_next(deployment, monkeypatch):
    def die(*_):
        raise SystemExit

    upgrade(), tasks.sweep()
    with monkeypatch.context() as dying:
        dying.setattr("audits.pipeline.auditing.log_events", die)
        with pytest.raises(SystemExit):
            tasks.take_audits()
    run_the_tasks()
    assert deployment.audits.filter(trigger="analysis").count() == 1


def test_two_workers_that_both_read_the_files_take_one_audit(deployment, monkeypatch):
    analyse = queue._analyse_requested

    def overtaken(ids):
        analyses = analyse(ids)
        monkeypatch.setattr(queue, "_analyse_requested", analyse)
        assert tasks.take_audits()
        return analyses

    upgrade(), tasks.sweep()
    monkeypatch.setattr(queue, "_analyse_requested", overtaken)
    assert not tasks.take_audits()
    assert deployment.audits.filter(trigger="analysis").count() == 1


@pytest.fixture
def past_a_limit(register, record, monkeypatch):
    deployment = register(OPEN)
    record(deployment)
    assert state(deployment, "isolation") != "unknown"
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    upgrade(), run_the_tasks(), deployment.refresh_from_db()
    return deployment


def test_files_that_cannot_be_read_again_leave_nothing_green_and_close_no_fault(past_a_limit):
    finding = past_a_limit.findings.open().get(rule="files-not-read")
    assert ".claude/settings.json: the file is larger than the limit" in finding.message
    assert {cell.state for cell in past_a_limit.posture.assessment.coverage.values()} == {"unknown"}
    assert past_a_limit.verdict != "meets"
    assert "allow-runs-anything" in rules(past_a_limit)
    assert not AuditRequest.objects.exists()


def test_such_a_deployment_can_be_edited_and_a_later_analysis_still_has_its_files(past_a_limit, register, monkeypatch):
    assert register(None, name="Renamed").revision_number == past_a_limit.revision_number
    monkeypatch.undo()
    upgrade(), run_the_tasks()
    assert "files-not-read" not in rules(past_a_limit)
    assert state(past_a_limit, "isolation") != "unknown"


@pytest.mark.parametrize(("module", "step"), [(stored_files, "compose"), (policy, "policy_faults")])
def test_a_bug_in_the_analysis_is_shown_on_the_deployment(deployment, monkeypatch, module, step):
    monkeypatch.setattr(module, step, lambda *_, **__: 1 / 0)
    upgrade(), run_the_tasks()
    assert "execmap failed" in deployment.findings.get(rule="files-not-read").message


def stored_by_the_first_release(deployment, *paths):
    """It took any of these for the deployment's own. Each turns approvals off."""
    revision, text = deployment.current_revision(), '{"permissions": {"defaultMode": "bypassPermissions"}}'
    RevisionFile.objects.bulk_create(RevisionFile(revision=revision, path=path, text=text) for path in paths)
    # Twice, since what it finds must outlast the next upgrade.
    upgrade(), run_the_tasks(), upgrade(), run_the_tasks(), deployment.refresh_from_db()
    return deployment.findings.open().filter(rule="files-not-read").first()


def test_another_folders_stored_file_is_named_until_the_next_upload_and_a_sample_is_not(deployment, register):
    paths = "services/pay/.claude/settings.json", "examples/.claude/settings.json"
    finding = stored_by_the_first_release(deployment, *paths)
    assert [path in finding.message for path in paths] == [True, False]
    assert deployment.current_revision().boundary.approval_gates == deployment.revisions.last().boundary.approval_gates
    assert "files-not-read" not in rules(register())


def test_a_deployment_of_samples_alone_says_that_nothing_is_assessed(deployment):
    RevisionFile.objects.all().delete()
    assert "examples/" in stored_by_the_first_release(deployment, "examples/.claude/settings.json").message
    assert state(deployment, "isolation") == "unknown"


def test_a_deployment_of_one_subfolder_is_read_as_that_folders(deployment):
    RevisionFile.objects.all().delete()
    assert not stored_by_the_first_release(deployment, "services/pay/.claude/settings.json")
    assert deployment.current_revision().boundary.approval_gates


def test_a_file_whose_text_was_not_kept_is_not_taken_for_a_broken_one(register):
    deployment = register(OPEN)
    RevisionFile.objects.update(text=cleaned_file(SourceFile(".claude/settings.json", '{"env": {"A": "Elm4Way"'))[0])
    upgrade(), run_the_tasks()
    assert "kept none of its text" in deployment.findings.get(rule="files-not-read").message
    assert "allow-runs-anything" in rules(deployment)


@pytest.fixture
def evaluated(org):
    def evaluated():
        test = VendorTest("os-sandbox", "failed", SOON - timedelta(days=40))
        baseline, files = current_catalog().baselines["low"], claude_files(SANDBOX_AND_DENYLIST)
        return evaluate(baseline=baseline, files=files, tests=[test], external_id="one", by=org.procurement)

    return evaluated


def test_an_evaluation_is_assessed_again_once_and_says_why(org, evaluated, finds_more, as_user, api):
    evaluation, since = evaluated()[0], datetime.now(UTC).isoformat()
    upgrade(), finds_more(), run_the_tasks(), run_the_tasks()
    again = Evaluation.objects.get()
    assert {"rule-shadowed", "test-failed"} <= {finding.rule for finding in again.assessment.findings}
    assert again.evidence == evaluation.evidence
    assert "analysis changed" in Event.objects.get(action="evaluation.read_again").summary
    assert "assessed again on" in as_user(org.procurement).get(again.get_absolute_url()).text
    assert api(org.procurement).get("/api/v1/evaluations/", {"changed_since": since}).json()["results"]


def test_an_evaluation_that_cannot_be_read_again_says_so(evaluated, monkeypatch):
    evaluated()
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    upgrade(), run_the_tasks()
    assert "files-not-read" in {finding.rule for finding in Evaluation.objects.get().assessment.findings}


def test_a_retry_finds_an_evaluation_whose_files_were_cleaned(evaluated):
    evaluation, _ = evaluated()
    [[path, text]] = evaluation.files
    Evaluation.objects.update(files=[[path, text.replace("\n", "\r\n")]])
    Cleanup.objects.create(kind="evaluation", row_id=evaluation.pk)
    clean_stored_values(lambda *_: None)
    assert (Evaluation.objects.get().fingerprint, evaluated()) == ("", (evaluation, False))


def test_a_retry_after_an_upgrade_is_compared_by_what_counts(org, evaluated):
    evaluation, _ = evaluated()
    sample = ["docs/sample/.claude/settings.json", "{}"]
    Evaluation.objects.update(files=[*evaluation.files, sample], fingerprint="an earlier release's")
    upgrade(), run_the_tasks()
    assert evaluated() == (evaluation, False)
    baseline, files = current_catalog().baselines["low"], claude_files(SANDBOX_AND_DENYLIST)
    with pytest.raises(ValidationError, match="other input"):
        evaluate(baseline=baseline, files=files, tests=[], external_id="one", by=org.procurement)
