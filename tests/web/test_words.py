"""One name for a thing, and no word that only a reader of the paper would know."""

import re
from pathlib import Path

from django.conf import settings

from audits.core.boundary.facts import fact_specs, item_specs, section_title
from audits.core.catalog import load_catalog

RETIRED = re.compile(
    r"\b(harness|fragility|provenance|slugs?|layers?|broker(ed)?|version hold|fails open|facets?|digests?"
    r"|sweeps?|toctou|stale state|\w+:(read|write|enrol)|not assessed|this is the past|(?<!research )gaps?|G[1-5])\b",
    re.IGNORECASE,
)
_TEMPLATES = Path(settings.TEMPLATES[0]["DIRS"][0])
# Tags of the template and of HTML, and what a user would type.
_NOT_PROSE = re.compile(
    r"{%.*?%}|{{.*?}}|{#.*?#}|<code>.*?</code>|</?\w+|\b(?:id|name|class|href|for)=\"[^\"]*\"|`[^`]*`"
)
# The paper's and the frameworks' own terms, and the wording of questionnaires that are already sent out.
_QUOTED = {"papers", "frameworks", "question"}


def _sentences(value):
    if isinstance(value, dict):
        value = [one for key, one in value.items() if key not in _QUOTED]
    if isinstance(value, list | tuple):
        return [text for one in value for text in _sentences(one)]
    # An id has neither a space nor a capital.
    return [value] if isinstance(value, str) and re.search("[ A-Z]", value) else []


def _retired_in(texts):
    return [(found[0], text[:80]) for text in texts for found in RETIRED.finditer(_NOT_PROSE.sub(" ", text))]


def test_no_template_uses_a_retired_word():
    texts = {path: path.read_text() for path in _TEMPLATES.rglob("*.*")}
    assert _retired_in(line for text in texts.values() for line in text.splitlines()) == []
    assert [path.name for path, text in texts.items() if "category.name" in text] == ["category.html"]


def test_no_text_of_the_catalog_or_of_a_fact_uses_a_retired_word():
    catalog = load_catalog().model_dump()
    for category in catalog["categories"].values():
        del category["name"]
    specs = [*fact_specs().values()]
    titles = [section_title(one.section) for one in specs]
    specs += [inner for one in specs if one.item_type for inner in item_specs(one.item_type).values()]
    assert _retired_in(_sentences([catalog, titles, [(one.title, one.question, one.choices) for one in specs]])) == []
