"""Reads a job of GitLab CI, through local includes, `extends`, anchors and `!reference`."""

import fnmatch
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from audits.core.boundary import AgentName, Credential
from audits.core.ci import Given
from audits.core.parsing.document import Node
from audits.core.parsing.layers import ABSENT, merged
from audits.core.redaction import is_credential_name
from audits.reading.jobs.expressions import UNKNOWN
from audits.reading.jobs.keeping import Kept
from audits.reading.jobs.runs import AgentRun
from audits.reading.jobs.scripts import Shell, Unresolved, cut_step
from audits.reading.keeping.values import bare_address

MAIN_FILE = ".gitlab-ci.yml"
_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", "image", "services", "cache")
_SCRIPTS = ("before_script", "script", "after_script")
_VARIABLE = re.compile(r"\$\{?([A-Z_][A-Z\d_]*+)\}?")
_INPUT = re.compile(r"\$\[\[\s*+([\w.-]++)[^\]]*+\]\]")
_SOURCE = re.compile(r"\$CI_PIPELINE_SOURCE\s*+=[=~]\s*+[\"'/]([^\"'/]*+)|\$CI_PIPELINE_TRIGGERED\b(?!\s*+!=)")
_OUTSIDE_TEXT = re.compile(
    r"CI_MERGE_REQUEST_(?:TITLE|DESCRIPTION|SOURCE_BRANCH_NAME)|CI_COMMIT_(?:MESSAGE|TITLE|DESCRIPTION)|TRIGGER_PAYLOAD"
)
# Pipelines that a webhook can start on someone's behalf.
_RELAYED = ("trigger", "triggers", "api")
# GitLab's own limit for `extends`.
_DEEPEST = 11


@dataclass(eq=False)
class Pipeline:
    kept: Kept
    # The paths of all the repository's files.
    paths: Collection[str]
    unresolved: Unresolved = field(default_factory=Unresolved)
    # What is included or extended, but is not among the files.
    missing: list[tuple[str, Node]] = field(default_factory=list)
    # The jobs that install an agent, and in which no start is seen. Any job may have a key among its variables.
    only_installing: list[str] = field(default_factory=list)

    @cached_property
    def root(self) -> Node:
        return merged(self._files(MAIN_FILE, set()))

    def _files(self, path: str, seen: set[str]) -> list[Node]:
        """Strongest first: a file beats what it includes, and a later include an earlier one."""
        if path in seen or not (root := self.kept.open(path)):
            return []
        seen.add(path)
        found: list[Node] = []
        for entry in root.get("include").elements or filter(None, [root.get("include")]):
            node = next(filter(None, map(entry.get, ("local", "remote", "template", "component", "project"))), entry)
            self.kept.add(name := bare_address(self.kept.use(node)))
            is_local = node.key == "local" or (node is entry and "://" not in name)
            pattern = name.lstrip("/") if is_local else ""
            fitting = sorted(
                fnmatch.filter(self.paths, pattern) if "*" in pattern else {pattern}.intersection(self.paths)
            )
            self.missing += [] if fitting else [(name, node)]
            for one in fitting:
                found = self._files(one, seen) + found
        return [root, *found]

    def names(self) -> list[str]:
        jobs = self.root.entries.items()
        return [name for name, job in jobs if job.entries and name not in _NOT_JOBS and not name.startswith(".")]

    def _extended(self, job: Node, depth: int = 0) -> Node:
        self.kept.spend(job, 100)
        parents = []
        for node in job.get("extends").strings if depth < _DEEPEST else ():
            if parent := self.root.get(self.kept.whole(node)):
                parents.append(self._extended(parent, depth + 1))
            else:
                self.missing.append((node.as_text, node))
        return merged([job, *reversed(parents)])

    def _flat(self, node: Node, depth: int = 0) -> Iterator[Node]:
        """The entries of a list, which may hold lists, or refer to one as in `!reference [.setup, script]`."""
        self.kept.spend(node)
        keys = [one.as_text for one in node.elements]
        if len(keys) > 1 and depth < _DEEPEST and self.root.get(keys[0]).entries:
            owner = self._extended(self.root.get(self.kept.whole(node.elements[0])))
            yield from self._flat(owner.get(*map(self.kept.whole, node.elements[1:])), depth + 1)
        elif isinstance(node.value, list):
            yield from (inner for one in node.elements for inner in self._flat(one, depth))
        elif node:
            yield node

    def runs(self, name: str) -> list[AgentRun]:
        job = merged([self._extended(self.root.get(name)), self.root.get("default")])
        variables = merged([job.get("variables"), self.root.get("variables")]).entries
        scripts = [job.get(key) or self.root.get(key) for key in _SCRIPTS]
        scripts[2:2] = (step.get("script") for step in self._flat(job.get("run")))
        lines = [line for script in scripts for line in self._flat(script)]

        def environment(variable: str, depth: int = 0) -> tuple[str, Node] | None:
            def inner(found: re.Match[str]) -> str:
                known = environment(found[1], depth + 1) if depth < _DEEPEST else None
                return known[0] if known else self.unresolved.word(f"${found[1]}")

            node = variables.get(variable, ABSENT)
            node = node.get("value") or node
            return (_VARIABLE.sub(inner, self._text(node)), node) if node else None

        shell, runs = Shell(self.kept, self.unresolved, environment, dict[AgentName, Given](), job), []
        for line in lines:
            commands = cut_step(line, self.kept) or ([line.as_text] if line.as_text.startswith("export ") else [])
            for agent, start in shell.starts(self._text(line, "\n".join(commands)), line):
                self.kept.add(" ".join(start.kept))
                runs += [AgentRun(agent, start)] if start.is_run else []
        self.only_installing += [name] if shell.versions and not runs else []
        for run in runs:
            self._read_job(run, job)
            self._read_variables(run, job, [*lines, *variables.values()])
        return runs

    def _text(self, node: Node, part: str | None = None) -> str:
        def unresolved(found: re.Match[str]) -> str:
            self.kept.add(found[0])
            return self.unresolved.word(found[1])

        return _INPUT.sub(unresolved, self.kept.use(node, part))

    def _read_job(self, run: AgentRun, job: Node) -> None:
        rules = [*self._flat(job.get("rules") or self.root.get("workflow", "rules"))]
        sources = [
            (self.kept.whole(node), node)
            for node in self._flat(job.get("only", "refs") or job.get("only"))
            if node.text
        ]
        for rule in rules:
            if self.kept.whole(rule.get("when")) != "never":
                compared = (found[1] or "trigger" for found in _SOURCE.finditer(rule.get("if").as_text))
                for source in re.findall("[a-z_]++", " ".join(compared)):
                    self.kept.end_with(rule.get("if"), f'$CI_PIPELINE_SOURCE == "{source}"')
                    sources.append((source, rule.get("if")))
        for source, node in sorted(sources, key=lambda one: one[0]) or [("any pipeline that its rules admit", job)]:
            run.add_fact("job.triggers", source, node)
        run.gate, run.gate_at = "GitLab, which runs a fork's pipeline in the fork", job
        if relayed := [node for source, node in sources if source in _RELAYED]:
            run.outsiders, run.gate, run.gate_at = UNKNOWN, "whatever holds the trigger token", relayed[0]
        run.add_fact("job.oidc", bool(job.get("id_tokens").entries), job.get("id_tokens"))
        tags = [self.kept.whole(node) for node in job.get("tags").strings]
        if tags and all(tag.startswith("saas-") for tag in tags):
            run.add_hosted_runner(job.get("tags"))
        image = job.get("image") or self.root.get("image")
        if name := self.kept.whole(image.get("name") or image):
            run.add_fact("sandbox.container_image", name, image)
        for name, node in self.missing:
            run.add_fact("job.unresolved", f"`{name}`, which is not among the files", node)

    def _read_variables(self, run: AgentRun, job: Node, nodes: list[Node]) -> None:
        """Every job gets the project's variables. Only those that it names are seen here."""
        # A trigger can set any variable.
        run.add_fact("job.outside_text", None if run.outsiders is UNKNOWN else [])
        run.add_fact("credentials.available", Credential(name="CI_JOB_TOKEN", delivery="environment", short_lived=True))
        for node in job.get("secrets").entries.values():
            run.add_fact("credentials.available", Credential(name=node.key, delivery="file"), node)
        for node in nodes:
            self.kept.refer(node, [])
            for name in sorted(set(_VARIABLE.findall(node.as_text))):
                if _OUTSIDE_TEXT.fullmatch(name):
                    run.add_fact("job.outside_text", f"${name}", node)
                elif is_credential_name(name):
                    run.add_fact("credentials.available", Credential(name=name, delivery="environment"), node)
                else:
                    continue
                self.kept.end_with(node, f": ${name}")
