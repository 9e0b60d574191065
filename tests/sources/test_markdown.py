"""What GitHub and GitLab act on. How a forge renders the same text is tested on Gitea."""

import re

import pytest

from audits.sources.markdown import inert_code, inert_text, inert_title

TEXT = "@all closes #1, GH-2, !3, a/b#4 and https://a.test/a/b/-/issues/5\r/close\n  /merge\u2028/approve www.a.test"
REFERENCES = r"[#!]\d|GH-\d|issues/\d"


@pytest.mark.parametrize("inert", [inert_title, inert_text])
def test_prose_keeps_its_words_and_loses_its_effects(inert):
    shown = inert(TEXT).replace("\\", "")
    assert not re.search(rf"{REFERENCES}|@\w|://|www\.\w|/(close|merge|approve)", shown)
    assert shown.replace("\N{ZERO WIDTH SPACE}", "").split() == TEXT.split()


def test_code_is_one_span_that_closes_nothing_and_can_be_copied():
    assert not re.search(rf"{REFERENCES}|[\r\n]", inert_code(TEXT))
    assert inert_code("@scope/name@1.2 ``a`") == "``` @scope/name@1.2 ``a` ```"
