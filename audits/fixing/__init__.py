"""Edits that take agents' settings toward a baseline.

Each agent's `Fixer` proposes edits, `writers` apply them to a text, and `engine` reads and assesses the result again.
"""

from audits.fixing.diffs import file_diff
from audits.fixing.engine import changes_for, plan_fixes
from audits.fixing.managed import propose_managed_files
from audits.fixing.results import WHO, FixChange, FixPlan, FixTarget, ManualStep, edits_by_file
from audits.fixing.writers import apply_edits, apply_to_bytes

__all__ = [
    "WHO",
    "FixChange",
    "FixPlan",
    "FixTarget",
    "ManualStep",
    "apply_edits",
    "apply_to_bytes",
    "changes_for",
    "edits_by_file",
    "file_diff",
    "plan_fixes",
    "propose_managed_files",
]
