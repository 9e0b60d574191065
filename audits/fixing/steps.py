"""The steps that are left for people, and who must take each."""

import json
import re
from collections.abc import Collection

from audits.core.assessment.results import Finding
from audits.core.boundary import Layer
from audits.core.fixes.edits import Edit, Proposal
from audits.core.parsing.paths import layer_of
from audits.fixing.results import FindingOf, ManualStep, Who

_BY_RULE: dict[str, Who] = {"baseline-untested": "reviewer", "test-failed": "reviewer", "logs-lack-detail": "engineer"}
# The file that a sentence of a fix is about, or its choice of files.
_FILES = re.compile(r"\bIn `([^`]+)`(?: or `([^`]+)`)?,")
_ONLINE = " For npm and PyPI, `execmap fix --online` looks the version up."


def offer(proposal: Proposal, layers: Collection[Layer | None], closes: list[FindingOf]) -> ManualStep:
    what = " ".join([proposal.summary, *map(in_words, proposal.edits), proposal.effect])
    return ManualStep(what.strip(), _who_edits(layers), tuple(closes), proposal.edits)


def _who_edits(layers: Collection[Layer | None]) -> Who:
    return "administrator" if "managed" in layers else "engineer" if "user" in layers else "owner"


def in_words(edit: Edit) -> str:
    return f"In {edit.file}, {_edit_in_words(edit)}."


def _edit_in_words(edit: Edit) -> str:
    key, value = f"`{'.'.join(map(str, edit.path))}`", json.dumps(edit.value, ensure_ascii=False)
    match edit.operation:
        case "remove" | "replace" if not edit.value:
            if edit.file.endswith(".rules"):
                return f"remove the allow rule for `{edit.path[1]}` that then starts on line {edit.path[0]}"
            return f"remove {key}"
        case "add":
            return f"add {value} to {key}"
        case "replace":
            return f"replace {key} with {value}"
        case "substitute":
            return f"replace `{edit.value[0]}` with `{edit.value[1]}` in {key}"
        case "drop-repeats":
            return f"remove the first of the two {key}"
        case "drop-trailing-commas":
            return "remove each comma before a closing bracket"
    return f"set {key} to {value}{', before the other keys' if edit.operation == 'prepend' else ''}"


def steps_for(left: list[FindingOf], offered: list[ManualStep]) -> list[ManualStep]:
    """A step for the findings that no offer closes. Those with the same remedy share one."""
    taken = [one for step in offered for one in step.findings]
    groups: dict[tuple[str, Who], list[FindingOf]] = {}
    for one in left:
        if one not in taken:
            groups.setdefault((_what(one.finding), _who(one.finding)), []).append(one)
    return [ManualStep(what, who, tuple(findings)) for (what, who), findings in groups.items()]


def _who(finding: Finding) -> Who:
    """Whoever keeps the files that its fix names. The owner goes first where one of them is the repository's."""
    keepers = [_who_edits([layer_of(file) for file in choice]) for choice in _FILES.findall(finding.fix)]
    return _BY_RULE.get(finding.rule) or (keepers[0] if keepers and "owner" not in keepers else "owner")


def _what(finding: Finding) -> str:
    place = f"{finding.file}{f':{finding.line}' if finding.line else ''}: " if finding.file else ""
    hint = _ONLINE if finding.rule == "tool-server-unpinned" else ""
    return f"{place}{finding.message} {finding.fix}{hint}"
