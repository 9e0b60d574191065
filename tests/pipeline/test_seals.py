import io
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from audits.actions import reviews
from audits.actions.evidence import share_evidence
from audits.models import Deployment, Event, Evidence, EvidenceBorrower, Ruling
from audits.models.seals import SEALED, Seal, Sealed, SealedQuerySet, sealing_paused
from audits.pipeline.cleaning import seal_stored_rows
from audits.queries.log import damage
from tests.pipeline.test_log import delete_events, verify
from tests.support.site import populate

# A new model goes into SEALED, or here if no verdict rests on it.
NOT_SEALED = {
    "sealed by their own events, or the seals themselves": "Audit Revision RevisionFile Event Seal",
    "worked out anew by each audit": "PostureCell Finding Software Contribution Total DayTotal CauseTotal",
    "waiting work": "AuditRequest Cleanup Heartbeat Import Message DeliveryAttempt ProbeRun Reader Target",
    "where files were found": "Source Repository Discovery Machine ManagedFile",
    "plans, which count for nothing": "Campaign CampaignItem CampaignTicket PlannedFile PreviewRow",
    "names and remarks": "AdvisoryName Product Comment Evaluation_deployments",
}


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


def test_every_model_is_sealed_or_known_to_bear_on_no_verdict():
    models = {one._meta.label for one in apps.get_app_config("audits").get_models(include_auto_created=True)}
    assert models - SEALED.keys() == {f"audits.{name}" for names in NOT_SEALED.values() for name in names.split()}
    assert SEALED.keys() <= models


def test_every_way_to_write_a_sealed_model_goes_through_the_sealing_classes():
    assert {model._meta.label for model in apps.get_models() if issubclass(model, Sealed)} == SEALED.keys()
    for model in map(apps.get_model, SEALED):
        assert all(isinstance(one.all(), SealedQuerySet) for one in (model._base_manager, *model._meta.managers))


def test_the_deletion_of_a_row_of_any_sealed_table_is_found(org):
    populate(org, "text")
    assert list(damage([])) == []
    filled = [model for model in map(apps.get_model, SEALED) if model._base_manager.exists()]
    assert len(filled) > 12
    for model in filled:
        pk = model._base_manager.first().pk
        with transaction.atomic():
            sql(f"DELETE FROM {model._meta.db_table} WHERE {model._meta.pk.column} = %s", pk)
            assert f"{model._meta.verbose_name} {pk} was deleted." in [line.lower() for line in damage([])]
            transaction.set_rollback(True)


def test_a_failure_turned_into_a_pass_is_found_also_after_later_writes(deployment, record, org):
    failure = record(deployment, result="failed")
    sql("UPDATE audits_evidence SET result = 'passed', review = 'accepted'")
    reviews.ask_for_audit(deployment=deployment, by=org.owner)
    assert verify() == (1, f"Evidence {failure.pk} was edited.\n")
    share_evidence(evidence=Evidence.objects.get(), shared=True, by=org.security)
    assert Evidence.objects.get().shared
    assert f"Evidence {failure.pk} was edited before event" in verify()[1]


@pytest.mark.django_db(transaction=True)
def test_a_write_outside_an_action_is_not_sealed(deployment, record, org):
    failure = record(deployment, result="failed")
    Evidence.objects.all().delete()
    Deployment.objects.update(tier="low")
    ruling = Ruling.objects.create(
        deployment=deployment, category="identity", reason="No", ruled_by=org.security, ends_at=timezone.now()
    )
    assert verify()[1].splitlines() == [
        f"Deployment {deployment.pk} was edited.",
        f"Evidence {failure.pk} was deleted.",
        f"Ruling {ruling.pk} was inserted without a seal.",
    ]


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: rows.update(expires_at=timezone.now() + timedelta(days=9)),
        lambda rows: rows.filter(deployment__slug="checkout", result="passed").update(summary="Through a join"),
        lambda rows: rows.bulk_update([Evidence(pk=rows.get().pk, summary="In bulk")], ["summary"]),
        lambda rows: rows.get().borrowers.add(rows.get().deployment),
        lambda rows: rows.update_or_create(defaults={"summary": "Saved"}),
        lambda rows: rows.get().delete(),
        lambda rows: rows.delete(),
    ],
)
def test_an_action_need_do_nothing_to_seal_what_it_writes(deployment, record, write):
    record(deployment)
    count = Seal.objects.count()
    with transaction.atomic():
        write(Evidence.objects.all())
    assert (Seal.objects.count(), verify()[0]) == (count + 1, 0)


def test_rows_that_a_cascade_deletes_are_sealed(deployment, record):
    record(deployment).borrowers.add(deployment)
    Evidence.objects.all().delete()
    assert Seal.objects.filter(model="audits.EvidenceBorrower", after="").count() == 1
    assert verify()[0] == 0


def test_an_insert_that_could_not_be_sealed_is_refused(deployment, record):
    link = EvidenceBorrower(evidence=record(deployment), deployment=deployment)
    with pytest.raises(TypeError, match="need their ids"):
        EvidenceBorrower.objects.bulk_create([link], ignore_conflicts=True)


def test_a_row_cannot_be_removed_together_with_its_seals(deployment, record):
    record(deployment, result="failed")
    sql("DELETE FROM audits_evidence")
    sql("DELETE FROM audits_seal WHERE model = 'audits.Evidence'")
    assert "The seals of event" in verify()[1]


def test_rows_from_before_sealing_are_sealed_once(register):
    with sealing_paused():
        deployment = register()
    assert "inserted without a seal" in verify()[1]
    seal_stored_rows()
    assert (verify()[0], Event.objects.first().action) == (0, "rows.sealed")
    sql("UPDATE audits_deployment SET tier = 'low'")
    sql("DELETE FROM audits_seal")
    seal_stored_rows()
    assert f"Deployment {deployment.pk} was inserted without a seal" in verify()[1]


def test_every_head_is_checked_also_two_of_one_number(deployment, org, tmp_path):
    def export():
        with (tmp_path / "heads").open("a") as heads:
            call_command("verify_log", "--export-head", stdout=heads, stderr=io.StringIO())

    reviews.set_cadence(deployment=deployment, days=10, by=org.owner)
    export()
    delete_events(f"number = {Event.objects.first().number}")
    reviews.set_cadence(deployment=deployment, days=5, by=org.owner)
    export()
    assert "rewritten" in verify("--head", tmp_path / "heads")[1]
