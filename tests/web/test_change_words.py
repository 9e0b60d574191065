import pytest
from django.template.loader import render_to_string
from django.utils.html import strip_tags

from audits.core.assessment.changes import Change
from audits.queries.reviews import Comparison


@pytest.mark.parametrize(
    ("kind", "before", "after", "words"),
    [
        ("finding", "open", None, "Closed: It"),
        ("finding", None, "open", "Opened: It"),
        ("finding", "open", "accepted", "Accepted: It"),
        ("finding", "accepted", "open", "No longer accepted: It"),
        ("severity", "low", "high", "Now high, was low: It"),
        ("verdict", "meets", "falls_short", "It: Meets baseline → Falls short"),
        ("composition", "never_tested", None, "It: Never tested → no longer applies"),
    ],
)
def test_a_refused_sign_off_names_a_change_as_the_page_does(kind, before, after, words):
    change = Change(kind=kind, subject="", name="It", before=before, after=after)
    page = strip_tags(render_to_string("parts/changes.html", {"changes": [change]}))
    assert Comparison(None, [], [], [change]).in_words() == [words]
    assert " ".join(word for word in page.split() if word not in "✓✕▲◇") == words
