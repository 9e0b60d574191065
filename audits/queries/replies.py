"""The vendor's answers in an evaluation."""

from contextlib import suppress
from datetime import datetime

from audits.core.boundary import Boundary
from audits.models import Evaluation
from audits.queries.catalog import current_catalog
from audits.queries.effective_boundary import compose
from audits.reading import InputError, SourceFile
from audits.spreadsheets.questionnaire import VendorTest
from audits.spreadsheets.replies import Reply, replies


def vendor_tests_of(evaluation: Evaluation) -> list[VendorTest]:
    """The oldest first."""
    return [
        VendorTest(one["subject"], one["result"], datetime.fromisoformat(one["gathered_at"]))
        for one in evaluation.evidence
        if one["method"] == "vendor"
    ]


def answers_of(evaluation: Evaluation) -> Boundary:
    return Boundary.model_validate_json(evaluation.answers_json)


def own_boundary(evaluation: Evaluation) -> Boundary:
    """Nothing that it inherits is read, since procurement may not see the organization's files."""
    # Files that an earlier release stored may be past today's limits. The answers are still shown.
    with suppress(InputError):
        return compose(
            agent=evaluation.agent,
            files=[SourceFile(path, text) for path, text in evaluation.files],
            answers=answers_of(evaluation),
            team=None,
            deployment=None,
            catalog=current_catalog(),
            inherits=False,
        ).boundary
    return Boundary()


def replies_of(evaluation: Evaluation) -> list[Reply]:
    return list(replies(answers_of(evaluation), evaluation.words, own_boundary(evaluation)))
