"""An agent's knowledge stays in its package."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from audits.agents.registry import AGENTS, DRIVABLE_AGENTS
from audits.probes.report import ProbeReport
from audits.probes.running.agent import AgentDriver, driver_class

ROOT = Path(__file__).parents[2]
NAMES = re.compile("|".join(agent.words[0] for agent in AGENTS.values() if agent.words), re.IGNORECASE)
PACKAGES = {path.parent.name for path in (ROOT / "audits/agents").glob("*/__init__.py")}
# Examples that are shown to people, and never decide anything.
EXAMPLES = {"audits/api/evaluations.py", "audits/web/starters.py", "audits/web/forms"}
# Paths and variables that count under every agent, whichever of them they come from.
COMMON_NAMES = {"audits/core/boundary/reach.py", "audits/core/parsing/scripts", "audits/probes/running/targets.py"}


def named_agents(path):
    """In its code's strings and imports. Comments and docstrings may give an agent as an example."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from NAMES.findall(node.value)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("audits.agents"):
            yield from PACKAGES.intersection([*node.module.split("."), *(alias.name for alias in node.names)])


def test_no_code_outside_the_packages_names_an_agent():
    naming = {
        path.relative_to(ROOT).as_posix()
        for top in ("audits", "governance")
        for path in (ROOT / top).rglob("*.py")
        if {"agents", "demo", "migrations"}.isdisjoint(path.relative_to(ROOT).parts) and any(named_agents(path))
    }
    assert [path for path in naming if not path.startswith((*EXAMPLES, *COMMON_NAMES))] == []


def test_each_package_is_in_the_registry():
    assert {name.replace("-", "_") for name in AGENTS} == PACKAGES | {"other"}


@pytest.mark.parametrize("name", DRIVABLE_AGENTS)
def test_a_probe_driver_loads(name):
    assert issubclass(driver_class(name), AgentDriver)


def test_the_registry_loads_nothing_that_runs_probes():
    found = "[name for name in sys.modules if {'probe', 'probes'} & set(name.split('.'))]"
    code = f"import sys, audits.agents.registry; print({found})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_a_probe_report_must_name_a_known_agent():
    with pytest.raises(ValidationError, match=r"agent\n +Input should be 'claude-code'"):
        ProbeReport.model_validate({"agent": "another"})
