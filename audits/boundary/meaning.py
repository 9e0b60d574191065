"""What answers mean where they hold a word such as "none" or "TBD" in place of a name.

Such a word never claims a control, and never takes a risk off a list.
"""

from typing import Any

from audits.boundary.base import Item
from audits.boundary.facts import fact_specs, item_specs, known_facts
from audits.boundary.model import Boundary
from audits.boundary.words import is_blank, is_remark, says_none, says_only_none

NOT_A_NAME = "reads as a remark. Give only a name or a link, or “none”, or leave it empty"
# Lists of plain text whose entries defend. Those of any other such list are risks.
_PROTECTIONS = ("credentials.hidden", "egress.denied_domains")


def as_meant(answers: Boundary) -> dict[str, Any]:
    """The facts that are known."""
    facts = {}
    for path, said in known_facts(answers).items():
        spec = fact_specs()[path]
        if spec.is_list and said:
            said = _entries(path, said)
        elif spec.shape == "text" and said:
            if is_blank(said.strip()):
                said = None
            elif spec.none_label and says_none(said.strip(), spec.none_label):
                said = ""
        if said is not None:
            facts[path] = said
    return facts


def remarks(answers: Boundary, earlier: Boundary | None = None) -> list[str]:
    """The facts whose answer, unless it is as it was, is a remark where a name would claim a control. Refuse them."""
    said = [(path, answers.value(path)) for path, spec in fact_specs().items() if spec.none_label]
    said += [("static_checks", scanner.name) for scanner in answers.static_checks or []]
    found = dict.fromkeys(path for path, text in said if text and is_remark(text, fact_specs()[path].none_label))
    return [path for path in found if not earlier or earlier.value(path) != answers.value(path)]


def without_unnamed_claims(entry: Item | str) -> Item | str:
    """Of a risk that nobody can name, what tells against it is kept, and what speaks for it is unknown."""
    if isinstance(entry, str) or _is_named(entry):
        return entry
    claims = [
        name
        for name, spec in item_specs(type(entry)).items()
        if getattr(entry, name) in spec.weakest_first[1:] or (name, getattr(entry, name)) == ("delivery", "brokered")
    ]
    return entry.model_copy(update=dict.fromkeys(claims))


def _entries(path: str, said: list[Item | str]) -> list[Item | str] | None:
    if len(said) == 1 and not _has_details(only := said[0]):
        if says_only_none(_name(only)):
            return []
        if isinstance(only, str) and is_blank(_name(only)):
            return None
    kept = [entry for entry in said if _is_named(entry) or not _is_protection(path, entry)]
    return kept or (None if any(is_blank(_name(entry)) for entry in said) else [])


def _name(entry: Item | str) -> str:
    return (entry if isinstance(entry, str) else str(getattr(entry, entry.name_field))).strip()


def _is_named(entry: Item | str) -> bool:
    return not is_blank(_name(entry)) and not says_none(_name(entry))


def _is_protection(path: str, entry: Item | str) -> bool:
    return path in _PROTECTIONS if isinstance(entry, str) else entry.is_protection


def _has_details(entry: Item | str) -> bool:
    return isinstance(entry, Item) and any(
        getattr(entry, name) is not None for name in item_specs(type(entry)) if name not in entry.key_fields
    )
