"""Reads a job of GitHub Actions, through its callers and its local composite actions.

Gitea and Forgejo share the syntax. What they treat differently is unknown.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

from audits.agents.registry import AGENTS
from audits.core.boundary import AgentName, Credential
from audits.core.ci import Given, Start
from audits.core.parsing.document import Node
from audits.core.parsing.layers import ABSENT
from audits.core.parsing.types import InputError
from audits.core.redaction import NOT_KEPT, is_hidden
from audits.reading.jobs.contexts import Bound, Gate, JobContext, first_closed
from audits.reading.jobs.expressions import UNKNOWN, any_of
from audits.reading.jobs.keeping import Kept
from audits.reading.jobs.outsiders import (
    OUTSIDE_CODE,
    OutsiderEvent,
    Template,
    events_of,
    is_giteas_own,
    is_outside_text,
)
from audits.reading.jobs.runs import AgentRun
from audits.reading.jobs.scripts import Shell, Unresolved, cut_step, programs
from audits.reading.jobs.templates import TEMPLATE_PATHS, read_template

_HOSTED = re.compile(r"(?:ubuntu|windows|macos)-(?:latest|\d[\d.]*+)(?:-(?:arm|intel|x?large))?")
_CLONES = re.compile(r"\b(?:gh pr checkout|gh repo clone|git clone)\b")
_FIREWALL = "step-security/harden-runner"
_MODEL_KEY = re.compile(r"api[_-]key|oauth[_-]token", re.IGNORECASE)
# GitHub's own limit, for workflows and for actions.
_DEEPEST = 10


@cache
def actions() -> dict[str, tuple[AgentName, Callable[[Start], None]]]:
    return {name: (agent.name, read) for agent in AGENTS.values() for name, read in agent.ci.actions.items()}


def local_path(uses: str) -> str:
    """The path of an action or workflow of the same repository. It is empty for any other."""
    return posixpath.normpath(uses[2:]) if uses.startswith(("./", "$/")) else ""


def action_paths(uses: str) -> list[str]:
    folder = local_path(uses)
    return [posixpath.normpath(f"{folder}/action.{end}") for end in ("yml", "yaml") if folder]


def action_of(uses: str) -> str:
    """As GitHub writes it. Gitea and Forgejo also take a full address."""
    return uses.strip().removeprefix("https://github.com/")


def _forge_of(workflow: Node) -> str:
    """As in `gitea` for `.gitea/workflows/ci.yml`."""
    return workflow.file.path.partition("/")[0].removeprefix(".")


def agent_suggested_by(uses: str) -> AgentName | None:
    """The agent after which an action or workflow of another repository is named."""
    name = re.sub(r"^https?://[^/]*+/", "", uses).partition("@")[0].partition("/")[2]
    words = [] if local_path(uses) else re.findall("[a-z]+", name.lower())
    return next((programs()[word][0] for word in words if word in programs()), None)


@dataclass(eq=False)
class _Step(Shell):
    """A step that uses an action."""

    given: dict[str, Bound] = field(default_factory=dict)

    def _text(self, name: str) -> tuple[str, Node]:
        bound = self.given.get(name)
        return (bound.context.text(bound.node), bound.node) if bound else ("", self.node)

    def input(self, name: str) -> Given:
        return self.unresolved.given(*self._text(name))

    def has_input(self, name: str) -> bool:
        return name in self.given and self.given[name].context.is_given(self.given[name].node)

    def arguments(self, name: str) -> list[Given]:
        return self.unresolved.words(*self._text(name))


# A step, after the steps that call its composite action, each with the context of its list of steps.
_Trail = tuple[Bound, ...]
_Found = tuple[_Trail, AgentName, Start]


@dataclass(eq=False)
class Workflows:
    kept: Kept
    # The paths of all the repository's workflows.
    paths: Sequence[str]
    # Gives the paths of the repository's files that fit some patterns.
    find: Callable[[tuple[str, ...]], list[str]]
    unresolved: Unresolved = field(default_factory=Unresolved)

    def runs(self, path: str, name: str) -> list[AgentRun]:
        root = self.kept.open(path)
        job = root.get("jobs", name) if root else ABSENT
        return [run for way in self._ways(job, 0) for run in self._runs(way)] if job else []

    def _ways(self, job: Node, depth: int) -> Iterator[tuple[JobContext, ...]]:
        """Each way to start the job: the jobs that call its workflow, outermost first, and then itself."""
        workflow = job.file.root
        triggers, called = self._triggers(workflow), False
        top = JobContext(self.kept, self.unresolved, workflow)
        for caller in self._callers(job.file.path) if "workflow_call" in triggers and depth < _DEEPEST else ():
            for way in self._ways(caller, depth + 1):
                self.kept.spend(caller, 1000)
                inputs = _defaults(triggers["workflow_call"], top) | way[-1].bind(caller.get("with"))
                inner = replace(top, inputs=inputs, secrets=way[-1].bind(caller.get("secrets")))
                called = True
                yield (*way, inner.with_env(workflow).in_job(job))
        if not called or len(triggers) > 1:
            yield (top.with_env(workflow).in_job(job),)

    def _others(self, naming: str) -> Iterator[Node]:
        """The workflows in which a text appears. GitHub runs none that is broken."""
        for path in self.paths:
            try:
                if naming in (self.kept.text_of(path) or "") and (root := self.kept.parsed(path)):
                    yield root
            except InputError:
                continue

    def _callers(self, path: str) -> Iterator[Node]:
        for root in self._others(path):
            for job in root.get("jobs").entries.values():
                if local_path(job.get("uses").as_text) == path:
                    self.kept.open(root.file.path)
                    self.kept.whole(job.get("uses"))
                    yield job

    def _triggers(self, workflow: Node) -> dict[str, Node]:
        on = workflow.get("on")
        return on.entries or {self.kept.whole(node): node for node in on.strings}

    def _events(
        self, workflow: Node, template: Template | None = None, depth: int = 0
    ) -> Iterator[tuple[OutsiderEvent, Node]]:
        for name, trigger in self._triggers(workflow).items():
            types = trigger.get("types").strings
            self.kept.add(" ".join(map(self.kept.use, types)))
            yield from ((event, trigger) for event in events_of(name, types, template))
            # GitHub chains at most three workflows.
            for node in trigger.get("workflows").strings if name == "workflow_run" and depth < 3 else ():
                activity = types[0].as_text if types else "completed"
                others = self._named(node)
                causes = [event.name for other in others for event, _ in self._events(other, template, depth + 1)]
                yield from ((OutsiderEvent(name, activity, "", cause), trigger) for cause in dict.fromkeys(causes))

    def _named(self, title: Node) -> list[Node]:
        name = self.kept.whole(title)
        others = (other for other in self._others(name) if _forge_of(other) == _forge_of(title))
        found = [other for other in others if other.get("name").as_text == name]
        for other in found:
            self.kept.open(other.file.path)
            self.kept.whole(other.get("name"))
        return found

    def _steps(self, context: JobContext, trail: _Trail = ()) -> Iterator[_Trail]:
        for step in context.steps:
            self.kept.spend(step, 100)
            here, uses = (*trail, Bound(step, context)), self._uses(step)
            yield here
            is_again = any(uses == outer.get("uses").as_text for outer, _ in trail)
            if action := None if is_again or len(trail) >= _DEEPEST else self._composite(uses):
                outer = context.with_env(step)
                inputs = _defaults(action, replace(outer, inputs={})) | outer.bind(step.get("with"))
                steps = tuple(action.get("runs", "steps").elements)
                yield from self._steps(replace(outer, inputs=inputs, steps=steps), here)

    def _uses(self, owner: Node) -> str:
        return action_of(self.kept.whole(owner.get("uses")))

    def _composite(self, uses: str) -> Node | None:
        return next(filter(None, map(self.kept.open, action_paths(uses))), None)

    def _runs(self, way: tuple[JobContext, ...]) -> Iterator[AgentRun]:
        context, versions = way[-1], dict[AgentName, Given]()
        trails = list(self._steps(context))
        found = [(trail, *one) for trail in trails for one in self._starts(trail, versions)]
        found += [((), *one) for one in self._starts_of_job(context)]
        found += self._hidden_starts(trails, found, versions)
        for trail, agent, start in found:
            self.kept.add(" ".join(start.kept))
            if start.is_run:
                run = AgentRun(agent, start)
                earlier = trails[: trails.index(trail)] if trail else trails
                if _forge_of(way[0].workflow) != "github":
                    # An action's own check is written for GitHub's API.
                    start.admits_outsiders = start.admits_outsiders or None
                self._read_outsiders(run, way, trail)
                self._read_token(run, way)
                self._read_references(run, context, trail, trails)
                self._read_runner(run, way, earlier)
                self._read_checkout(run, way[0].workflow, trail, earlier)
                for node in (context.job.get("uses"), *(one[-1].node.get("uses") for one in trails)):
                    run.add_fact("job.actions", action_of(node.as_text) or [], node)
                    if local_path(node.as_text) and not self._composite(node.as_text):
                        run.add_fact("job.unresolved", f"`{node.as_text}`, which is not among the files", node)
                yield run

    def _starts(self, trail: _Trail, versions: dict[AgentName, Given]) -> Iterator[tuple[AgentName, Start]]:
        step, context = trail[-1].node, trail[-1].context.with_env(trail[-1].node)

        def environment(name: str) -> tuple[str, Node] | None:
            bound = context.env.get(name.lower())
            return (bound.context.text(bound.node), bound.node) if bound else None

        uses, script = step.get("uses"), step.get("run")
        if known := actions().get(self._uses(step).partition("@")[0].lower()):
            given = context.bind(step.get("with"))
            start = Start(_Step(self.kept, self.unresolved, environment, versions, uses, given=given), uses)
            known[1](start)
            yield known[0], start
        elif not step.get("shell").as_text.startswith(("python", "node")) and (lines := cut_step(script, self.kept)):
            shell = Shell(self.kept, self.unresolved, environment, versions, script)
            yield from shell.starts(context.text(script, "\n".join(lines)), script)

    def _starts_of_job(self, context: JobContext) -> Iterator[tuple[AgentName, Start]]:
        job, uses = context.job, self._uses(context.job)
        start = Start(Shell(self.kept, self.unresolved, lambda name: None, {}, job), job.get("uses") or job)
        for spec in AGENTS.values():
            if read := spec.ci.jobs.get(f"{job.file.path}#{job.key}"):
                read(start)
                yield spec.name, start
        if agent := agent_suggested_by(uses):
            yield agent, self._unknown_start(start.node, uses)

    def _hidden_starts(
        self, trails: list[_Trail], seen: list[_Found], installed: dict[AgentName, Given]
    ) -> list[_Found]:
        """A step that gets a model's key may start an agent that its action is named after, or that was installed."""
        running = {agent for _, agent, start in seen if start.is_run}
        steps = [trail[-1].node for trail in trails]
        found = []
        for at, trail in enumerate(trails):
            step, context = trail[-1]
            names = (*context.with_env(step).env, *step.get("with").entries)
            if any(trail == one for one, *_ in seen) or not any(map(_MODEL_KEY.search, names)):
                continue
            if agent := agent_suggested_by(uses := self._uses(step)):
                found.append((trail, agent, self._unknown_start(step.get("uses"), uses)))
            for agent, version in installed.items() if step.get("run") else ():
                if agent not in running and any(version.node is one.get("run") for one in steps[:at]):
                    start = self._unknown_start(step.get("run"))
                    start.version = version
                    found.append((trail, agent, start))
        return found

    def _unknown_start(self, node: Node, *names: str) -> Start:
        shell = Shell(self.kept, self.unresolved, lambda name: None, {}, node)
        return Start(shell, node, admits_outsiders=None, doubts=[Given(NOT_KEPT, node, names)])

    def _read_outsiders(self, run: AgentRun, way: tuple[JobContext, ...], trail: _Trail) -> None:
        triggers, on = self._triggers(way[0].workflow), way[0].workflow.get("on")
        found = list(self._gates(way, trail))
        if run.start.admits_outsiders is not False and not any(gate.passes is True for gate in found):
            found += self._gates_with_templates(way, trail)
        if list(triggers) == ["workflow_call"]:
            found.append(Gate(UNKNOWN, "the workflows that call this one, which are elsewhere", on))
        for title in on.get("workflow_run", "workflows").strings:
            if not self._named(title):
                found.append(Gate(UNKNOWN, f"the workflow `{title.as_text}`, which is not among the files", title))
        for name, trigger in triggers.items():
            if name == "repository_dispatch" or is_giteas_own(name):
                found.append(Gate(UNKNOWN, f"whatever sends `{name}`", trigger))
        found.append(Gate(False, "its triggers, which no outsider can fire", on))
        run.outsiders = any_of(gate.passes for gate in found)
        _, run.gate, run.gate_at = next(gate for gate in found if gate.passes is run.outsiders)
        for name, trigger in triggers.items():
            types = ", ".join(node.as_text for node in trigger.get("types").strings)
            run.add_fact("job.triggers", f"{name} ({types})" if types else name, trigger)

    def _gates(self, way: tuple[JobContext, ...], trail: _Trail, template: Template | None = None) -> Iterator[Gate]:
        """For each event that an outsider can cause, whether it gets as far as the agent."""
        for event, trigger in self._events(way[0].workflow, template):
            self.kept.spend(trigger)
            event = event._replace(on_github=_forge_of(way[0].workflow) == "github")
            gates = [context.job_gate(event) for context in way]
            gates += [context.steps_gate(step, event) for step, context in trail]
            gates.append(Gate(event.has_secrets, "the forge, which gives a fork's pull request no secrets", trigger))
            gate = first_closed(gates)
            yield Gate(True, f"`{event.name}`", trigger) if gate.passes is True else gate

    def _gates_with_templates(self, way: tuple[JobContext, ...], trail: _Trail) -> Iterator[Gate]:
        """The templates are read only where some label or assignee would get an outsider further."""
        on, without = way[0].workflow.get("on"), any_of(gate.passes for gate in self._gates(way, trail))
        for trigger, patterns in TEMPLATE_PATHS.items():
            if any_of(gate.passes for gate in self._gates(way, trail, Template(trigger))) is without:
                continue
            # A repository without templates gets its owner's, which are in another repository.
            if not (paths := self.find(patterns) if _forge_of(on) == "github" else []):
                yield Gate(UNKNOWN, "a label or an assignee, which a template that was not read may set", on)
            for path in paths:
                template = read_template(path, trigger, self.kept)
                if any(map(is_hidden, (*template.labels, *template.assignees))):
                    yield Gate(UNKNOWN, f"a label or an assignee, which `{path}` may set", on)
                    continue
                for gate in self._gates(way, trail, template):
                    yield gate._replace(reason=f"the template `{path}`") if gate.passes is True else gate

    def _read_references(self, run: AgentRun, job: JobContext, trail: _Trail, trails: list[_Trail]) -> None:
        """A shell can reach the secrets of the other steps too, since they share a runner."""
        step, context = trail[-1] if trail else (job.job, job)
        context, seen = context.with_env(step) if trail else job, set[tuple[Node, JobContext]]()
        own = [*context.references(step, seen)]
        own += [one for bound in context.env.values() for one in bound.context.references(bound.node, seen)]
        rest = [one for *_, (other, at) in trails for one in at.with_env(other).references(other, seen)]
        # A step that is told of the issue or pull request may put its text in a file, or have the agent fetch it.
        may_fetch = any(is_outside_text(one) or one.endswith(".number") for one, _ in (*own, *rest))
        unseen: list[str] | None = None if may_fetch else []
        run.add_fact(
            "job.outside_text", "the issue or pull request, with its comments" if run.start.reads_thread else unseen
        )
        for reference, node in own:
            if is_outside_text(reference):
                run.add_fact("job.outside_text", reference, node)
        inputs = (step.get("with", name) for name in run.start.brokered)
        brokered = {node for one in inputs for _, node in context.references(one, set())}
        if self.kept.whole(job.job.get("secrets")) == "inherit":
            own.append(("secrets", job.job.get("secrets")))
        for reference, node in sorted([*own, *rest], key=lambda one: one[1] in brokered):
            kind, _, name = reference.partition(".")
            if kind.lower() == "secrets":
                delivery = "brokered" if node in brokered else "environment"
                run.add_fact("credentials.available", Credential(name=name or "every secret", delivery=delivery), node)

    def _read_token(self, run: AgentRun, way: tuple[JobContext, ...]) -> None:
        forge = _forge_of(way[0].workflow)
        for name in dict.fromkeys(("GITHUB_TOKEN", f"{forge.upper()}_TOKEN")):
            run.add_fact("credentials.available", Credential(name=name, delivery="environment", short_lived=True))
        if forge != "github":
            run.add_fact("job.unresolved", "the token's permissions, since the forge may ignore `permissions`")
            return
        owners = chain.from_iterable((context.job, context.workflow) for context in reversed(way))
        table = next(filter(None, (owner.get("permissions") for owner in owners)), ABSENT)
        granted = [(f"{name}: {self.kept.whole(node)}", node) for name, node in table.entries.items()]
        granted += [(self.kept.whole(table), table)] if table.text else []
        has_oidc = any(text in ("id-token: write", "write-all") for text, _ in granted)
        # No default token can ask for one.
        run.add_fact("job.oidc", has_oidc, table.get("id-token") or table)
        if table:
            run.add_fact("job.permissions", [], table)
        for text, node in granted:
            if not text.startswith("id-token") and not text.endswith("none"):
                run.add_fact("job.permissions", text, node)
        for text in run.start.own_permissions if has_oidc else ():
            run.add_fact("job.permissions", f"{text} (the action's own token)")

    def _read_runner(self, run: AgentRun, way: tuple[JobContext, ...], earlier: list[_Trail]) -> None:
        context, on_github = way[-1], _forge_of(way[0].workflow) == "github"
        runs_on, container = context.job.get("runs-on"), context.job.get("container")
        labels = [self._word(context, node).lower() for node in (runs_on.get("labels") or runs_on).strings]
        if "self-hosted" in labels:
            run.add_fact("job.runner", "self-hosted", runs_on)
        elif on_github and labels and all(map(_HOSTED.fullmatch, labels)) and not runs_on.get("group"):
            run.add_hosted_runner(runs_on)
            run.add_fact("egress.perimeter", "open", runs_on)
        elif runs_on:
            run.add_fact("job.unresolved", "whether the runner is hosted or self-hosted", runs_on)
        if image := self._word(context, container.get("image") or container):
            run.add_fact("sandbox.container_image", image, container)
        for *_, (step, at) in earlier if on_github else ():
            policy, hosts = step.get("with", "egress-policy"), step.get("with", "allowed-endpoints")
            # It does not see into a container job, and a step with a condition may be skipped.
            is_firewall = step.get("uses").as_text.startswith(f"{_FIREWALL}@") and not container and not step.get("if")
            if is_firewall and (self._word(at, policy) if policy else "block" if hosts else "") == "block":
                run.add_fact("egress.perimeter", "filtered", policy or step)
                for host in self._word(at, hosts).split():
                    run.add_fact("egress.allowed_domains", host.partition(":")[0], hosts)

    def _read_checkout(self, run: AgentRun, workflow: Node, trail: _Trail, earlier: list[_Trail]) -> None:
        events = {event.name for event, _ in self._events(workflow)}
        outside: list[tuple[bool | None, Node]] = []
        for *_, (step, context) in earlier:
            if found := _CLONES.search(step.get("run").as_text):
                self.kept.end_with(step.get("run"), found[0])
                outside.append((bool(OUTSIDE_CODE.search(found[0])), step.get("run")))
            elif "checkout" in step.get("uses").as_text.lower():
                outside.append((self._is_outside_code(step, context.with_env(step), events), step))
        # An action under `./` is read from a checkout.
        run.has_project = bool(outside) or not trail or trail[0].node.get("uses").as_text.startswith("./")
        if run.start.checks_out and any(name.startswith(("pull_request", "issue_comment")) for name in events):
            outside.append((True, run.start.node))
        verdict, node = min(outside, key=lambda one: (True, None, False).index(one[0]), default=(False, ABSENT))
        run.add_fact("job.outside_code", verdict if trail or outside else None, node)
        if trail and (step := trail[-1].node).get("run"):
            context = trail[-1].context
            defaults = (owner.get("defaults", "run") for owner in (context.job, context.workflow))
            folders = (owner.get("working-directory") for owner in (step, *defaults))
            run.folder = self._word(context.with_env(step), next(filter(None, folders), ABSENT))

    def _is_outside_code(self, step: Node, context: JobContext, events: set[str]) -> bool | None:
        if not (places := [node for key in ("ref", "repository") if (node := step.get("with", key))]):
            return any(name.startswith("pull_request") and name != "pull_request_target" for name in events)
        texts = [self._word(context, node) for node in places]
        named = [reference for node in places for reference, _ in context.references(node, set())]
        if any(map(OUTSIDE_CODE.search, (*texts, *named))):
            return True
        is_own = all(
            re.match(r"github\.(?:sha|ref|repository|base_ref)|.*\.(?:base\.|default_branch)", one) for one in named
        )
        return False if NOT_KEPT not in "".join(texts) or (named and is_own) else None

    def _word(self, context: JobContext, node: Node) -> str:
        self.kept.add(text := self.unresolved.given(context.text(node), node).text.strip())
        return text


def _defaults(owner: Node, context: JobContext) -> dict[str, Bound]:
    inputs = owner.get("inputs").entries.items()
    return {name.lower(): Bound(default, context) for name, node in inputs if (default := node.get("default"))}
