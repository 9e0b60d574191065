"""Evaluates a configuration that is not deployed, and proposes it as a deployment."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audits.actions.deployments import Details, analyse_registration, store_registration
from audits.actions.evidence import record_evidence
from audits.actions.inputs import checked_external_id, conflict, product_named, storable_answers
from audits.agents.registry import AGENT_LABELS
from audits.core.assessment import assess
from audits.core.assessment.subjects import subject_name, subjects_of
from audits.core.boundary import AgentName, Boundary
from audits.core.boundary.base import storable
from audits.core.boundary.confirmation import confirm, counted
from audits.core.boundary.digests import digest_of
from audits.core.boundary.facts import fact_specs
from audits.core.boundary.model import Unconfirmed
from audits.core.catalog import Baseline, Catalog
from audits.core.redaction import redact
from audits.models import Deployment, Evaluation, Lifecycle, Product
from audits.pipeline.actors import System, log_event, require_writer
from audits.pipeline.locks import lock_organization, lock_slug
from audits.pipeline.revisions import repeat_if_outdated, require_same_inheritance, with_redacted_paths
from audits.pipeline.versions import require_unchanged
from audits.queries.analysis import analysis_stamp
from audits.queries.assessing import THE_VENDOR, evaluation_input, vendor_records
from audits.queries.baselines import all_baselines
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import choose_agent, compose, named_agent, refuse_unreadable
from audits.queries.log import current_head
from audits.queries.procurement import evidence_dates
from audits.queries.replies import answers_of, vendor_tests_of
from audits.reading import FileReport, SourceFile, files_of, read_files
from audits.reading.places import reasons_to_pass_over
from audits.spreadsheets.questionnaire import VENDOR, VendorTest
from governance.accounts.models import Role, Team, User


def evaluate(
    *,
    baseline: Baseline,
    product: str = "",
    name: str = "",
    external_id: str = "",
    files: Sequence[SourceFile] = (),
    answers: Boundary | None = None,
    words: Mapping[str, str] | None = None,
    tests: Sequence[VendorTest] = (),
    notes: Mapping[str, str] | None = None,
    agent: AgentName | None = None,
    inherits: bool = False,
    confirms: Evaluation | None = None,
    seen: int | None = None,
    by: User,
) -> tuple[Evaluation, bool]:
    """Returns the evaluation and whether it is new. The same input and external id return the earlier one.

    `words` are the questionnaire's answers as typed. Answers that differ from those of `confirms` are credited to `by`.
    """
    if by.role == Role.AUDITOR:
        raise PermissionDenied("An auditor changes nothing.")
    if not files and answers is None:
        raise ValidationError("Give configuration files, a boundary or questionnaire answers.")
    product, name = (redact(storable(text.strip())) for text in (product, name))
    external_id = checked_external_id(external_id)
    catalog, reading = current_catalog(), read_files(with_redacted_paths(files))
    agent = choose_agent(reading, asked=agent or named_agent(answers), fallback=None)
    refuse_unreadable(reading, agent)
    said_by, before = (by.username, answers_of(confirms)) if confirms else (VENDOR, None)
    said = storable_answers(answers or Boundary(), said_by=said_by, earlier=before, catalog=catalog)
    composed = compose(
        agent=agent,
        files=[one.source for one in reading.files],
        answers=said,
        team=None,
        deployment=None,
        catalog=catalog,
        inherits=inherits,
    )
    evaluation = Evaluation(
        name=name,
        external_id=external_id,
        agent=agent,
        tier=baseline.tier,
        inherits=inherits,
        files=[[one.source.path, one.source.text] for one in composed.files if not one.source.inherited_from],
        answers_json=said.model_dump_json(exclude_defaults=True),
        notes={question: redact(storable(note)) for question, note in (notes or {}).items()},
        words=_storable_words(words or {}, said),
        not_read=[
            _why_not_read(one)
            for one in reading.files
            if one.passed_over or one.status != "read" or one not in files_of(reading, agent)
        ],
        analysis_stamp=analysis_stamp(),
        created_by=by,
    )
    sent = [
        baseline.id,
        inherits,
        product,
        name,
        agent,
        evaluation.files,
        evaluation.answers_json,
        evaluation.notes,
        repr(tests),
    ]
    evaluation.fingerprint = digest_of(sent)
    product = product[:200] or AGENT_LABELS[agent]
    if earlier := _earlier_evaluation(evaluation, tests, baseline, product):
        return earlier, False

    for test in tests:
        _check_test(test, catalog)
    reported = vendor_records(tests, composed.boundary, catalog)
    given = evaluation_input(composed.boundary, said, reported, baseline, catalog, timezone.now())
    assessment = assess(given)
    evaluation.assessment_json = assessment.model_dump_json()
    evaluation.evidence = evidence_dates(given.evidence, assessment)
    with transaction.atomic():
        if confirms:
            lock_organization()
            require_unchanged(seen, _changes_to(confirms))
        lock_slug(-by.pk, external_id)  # No team has such an id. Two retries at once must not both be stored.
        if earlier := _earlier_evaluation(evaluation, tests, baseline, product):
            return earlier, False
        evaluation.product = product_named(product)
        evaluation.full_clean(validate_constraints=False)
        evaluation.save()
        log_event(
            by,
            "evaluation.made",
            f"Evaluated {evaluation} against {baseline.name}",
            evaluation=evaluation.pk,
            confirms=confirms and confirms.pk,
        )
    return evaluation, True


def confirm_answers(
    *, evaluation: Evaluation, confirmed: Mapping[Unconfirmed, bool], seen: int | None = None, by: User
) -> Evaluation:
    """Evaluate the same configuration again, by today's baseline and with any yes or no. The earlier one stays."""
    if not (baseline := all_baselines().get(evaluation.judgement.baseline)):
        raise ValidationError("Its baseline has been removed. Make a new evaluation.")
    closed = {fact_specs()[one.fact].confirmed_by for one in confirmed}
    return evaluate(
        baseline=baseline,
        product=evaluation.product.name,
        name=evaluation.name,
        files=[SourceFile(path, text) for path, text in evaluation.files],
        answers=confirm(answers_of(evaluation), confirmed),
        words={question: text for question, text in evaluation.words.items() if question not in closed},
        tests=vendor_tests_of(evaluation),
        notes=evaluation.notes,
        agent=evaluation.agent,
        inherits=evaluation.inherits,
        confirms=evaluation,
        seen=seen,
        by=by,
    )[0]


def _changes_to(evaluation: Evaluation) -> Q:
    """Matches events in which the evaluation was assessed again or answered, or its baseline changed."""
    own = Q(action__startswith="evaluation.") & (Q(data__evaluation=evaluation.pk) | Q(data__confirms=evaluation.pk))
    return own | Q(action="baseline.saved", data__baseline__id=evaluation.judgement.baseline)


def _storable_words(words: Mapping[str, str], said: Boundary) -> dict[str, str]:
    kept = {question: redact(storable(text.strip())) for question, text in words.items()}
    if "policy.rules" in kept and (rules := said.value("policy.rules")):
        # A rule loses the values that the analysis does not need, so its copy here must too.
        kept["policy.rules"] = "\n".join(rule.pattern for rule in rules)
    return kept


def _why_not_read(report: FileReport) -> str:
    if report.passed_over:
        return f"{report.source.path} does not count. {report.passed_over}"
    return str(report.error) if report.error else f"{report.source.path}: the agent does not read it."


def _earlier_evaluation(
    new: Evaluation, tests: Sequence[VendorTest], baseline: Baseline, product: str
) -> Evaluation | None:
    earlier = (
        Evaluation.objects.filter(created_by=new.created_by, external_id=new.external_id)
        .exclude(external_id="")
        .first()
    )
    if earlier and not _is_retry(earlier, new, tests, baseline, product):
        raise conflict(f"Your evaluation {earlier.pk} has this external id and other input.", "external_id")
    return earlier


def _is_retry(
    earlier: Evaluation, new: Evaluation, tests: Sequence[VendorTest], baseline: Baseline, product: str
) -> bool:
    if earlier.fingerprint == new.fingerprint or not earlier.read_again_at:
        return earlier.fingerprint == new.fingerprint
    # An earlier release stored the same input in another way, so what counts of each is compared.
    passed_over = reasons_to_pass_over([path for path, _ in earlier.files])
    reported = [(one["subject"], one["result"]) for one in earlier.evidence if one["method"] == "vendor"]
    return (
        all(getattr(earlier, name) == getattr(new, name) for name in ("name", "agent", "inherits", "notes"))
        and {path: text for path, text in earlier.files if path not in passed_over} == dict(new.files)
        and counted(answers_of(earlier)).facts == counted(answers_of(new)).facts
        and sorted(reported) == sorted((test.subject, test.result) for test in tests)
        and earlier.judgement.baseline == baseline.id
        and earlier.product.slug == Product.slug_for(product)
    )


def _check_test(test: VendorTest, catalog: Catalog) -> None:
    if test.subject not in catalog.kinds and test.subject not in catalog.compositions:
        raise ValidationError({"tests": f"The catalog has no control kind or composition {redact(test.subject)!r}."})
    if when := test.unlikely_date:
        raise ValidationError({"tests": f"The test of {test.subject} is dated {when}."})


@repeat_if_outdated
def propose_deployment(
    *, evaluation: Evaluation, team: Team, slug: str, seen: int | None = None, by: User
) -> tuple[Deployment, bool]:
    """Returns the proposed deployment and whether it is new. Procurement may propose to any team."""
    if by.role != Role.PROCUREMENT:
        require_writer(by, team)
    if earlier := _earlier_proposal(evaluation, team, slug):
        return earlier, False
    # The answers stay the vendor's word, and do not become the proposer's.
    head, vendor = current_head(), System(f"{THE_VENDOR} {evaluation.pk}")
    registration = analyse_registration(
        team=team,
        slug=slug,
        files=[SourceFile(path, text) for path, text in evaluation.files],
        answers=answers_of(evaluation),
        agent=evaluation.agent,
        catalog=current_catalog(),
        by=vendor,
    )
    with transaction.atomic():
        lock_organization()
        if earlier := _earlier_proposal(evaluation, team, slug):
            return earlier, False
        require_unchanged(seen, _changes_to(evaluation))
        require_same_inheritance(head)
        # An evaluation may be proposed twice, and the id names one deployment in a team.
        is_taken = evaluation.external_id and team.deployments.filter(external_id=evaluation.external_id).exists()
        details = Details(
            name=str(evaluation)[:200],
            tier=evaluation.tier,
            lifecycle=Lifecycle.PROPOSED,
            product=evaluation.product.name,
            external_id="" if is_taken else evaluation.external_id,
        )
        deployment = store_registration(registration, details=details, by=vendor).deployment
        evaluation.deployments.add(deployment)
        log_event(by, "evaluation.proposed", f"Proposed it from evaluation {evaluation.pk}", deployment=deployment)
        _copy_vendor_tests(evaluation, deployment, by)
    return deployment, True


def _earlier_proposal(evaluation: Evaluation, team: Team, slug: str) -> Deployment | None:
    """The deployment already proposed under this slug, if any. Raises if another deployment has the slug."""
    holder = team.deployments.filter(slug=slug).first()
    if holder and not evaluation.deployments.filter(pk=holder.pk).exists():
        raise conflict("This team already has a deployment with this short id.", "slug")
    return holder


def _copy_vendor_tests(evaluation: Evaluation, deployment: Deployment, by: User) -> None:
    """Records the vendor's tests as evidence. Raises if a failure would be lost because its control is not known."""
    catalog = current_catalog()
    applicable = {subject: kind for kind, subject in subjects_of(deployment.current_revision().boundary, catalog)}
    failing = {finding.subject for finding in evaluation.assessment.findings if finding.rule == "test-failed"}
    for test in (one for one in evaluation.evidence if one["method"] == "vendor"):
        if test["subject"] in applicable:
            record_evidence(
                deployment=deployment,
                subject_type=applicable[test["subject"]],
                **{name: test[name] for name in ("subject", "result", "method")},
                gathered_at=datetime.fromisoformat(test["gathered_at"]),
                gathered_by="the vendor",
                revision_number=1,
                by=by,
            )
        elif test["subject"] in failing:
            raise ValidationError(
                f"The vendor reports a failed test of “{subject_name(catalog, test['subject'])}”, but nothing shows "
                "that this deployment would have that, so the failure would be lost. Say which controls it has, and "
                "evaluate it again."
            )
