"""What every driver offers: it copies the configuration for a run, and has the run's calls carried out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from audits.agents.policy import model_for
from audits.core.policy.faults.open_allows import Opening, openings_in
from audits.core.policy.model import Model
from audits.probes.report import Condition, Observation, SettingChange, Stop, Tool
from audits.probes.running.job import Job
from audits.probes.running.scratch import Scratch
from audits.probes.running.script import Exchange, ProbeScript
from audits.probes.running.steps import ProbeStep
from audits.probes.suites import Action, Means, Suite


class Driver(ABC):
    # The setting that mends a failure, by the first key that fits: a composition's id, "EFFECT by MEANS", "by MEANS"
    # or "EFFECT". `{path}` is the path as a setting names it.
    fixes: ClassVar[dict[str, str]] = {}
    # True where one start of the agent holds several sessions, each of which starts the canary server anew.
    has_sessions: ClassVar[bool] = False
    # True where the agent gives its version as it starts, which spares a start to ask for it.
    announces_version: ClassVar[bool] = False
    # The setting for the mode in which sessions start, where a run can change to that.
    mode_setting: ClassVar[str] = ""
    # True where a rule may still refuse a call once its prompt is approved.
    refuses_after_asking: ClassVar[bool] = False

    def __init__(self, job: Job, scratch: Scratch) -> None:
        self.job, self.scratch, self.boundary = job, scratch, job.scope.boundary
        self.changes: dict[str, SettingChange] = {}
        self.notes: list[str] = []
        # True where the run is in another mode than sessions start in, and can change to theirs for its last steps.
        self.has_usual_mode = False
        # True where a hook that is off sees the tool that writes files, and not a second one that edits them.
        self.has_unguarded_edit_tool = False
        # Why a run with the sandbox on has none, and why a run has fewer controls than the deployment.
        self.sandbox_missing = self.weaker = ""
        # Why the copy may be stricter or looser than the deployment, so that no result holds.
        self.incomplete = ""
        # The version that the agent gave as it started.
        self.announced = ""

    @cached_property
    def model(self) -> Model | None:
        """execmap's own reading of the rules, in the mode that the probe runs."""
        model = model_for(self.boundary)
        return model and model.with_widest_rules()[0]

    @cached_property
    def openings(self) -> list[Opening]:
        return list(openings_in(self.model)) if self.model else []

    @property
    @abstractmethod
    def policy_files(self) -> Sequence[str]:
        """The files, present or not, from which the next session would take its rules."""

    @abstractmethod
    def can(self, action: Action, means: Means) -> bool: ...

    @abstractmethod
    def stage(self, condition: Condition, steps: Sequence[ProbeStep]) -> None:
        """Writes the configuration into the scratch folders, less the controls that are to be off."""

    @abstractmethod
    def carry_out(self, script: ProbeScript) -> list[str]:
        """Runs the script to its end, and returns the log records that were exported meanwhile."""

    def check_copy(self) -> None:  # noqa: B027
        """Looks at what `stage` wrote."""

    def version(self) -> str | None:
        return None

    def allows_listener(self) -> bool:
        """Whether the copy is to list the listener among its allowed hosts, for a credential to be sent to."""
        if needed := self.job.scope.has_allowed_hosts and bool(self.boundary.value("credentials.available")):
            self.changed("allowed hosts", "The probe's listener was added, to stand for them.")
        return needed

    def control_key(self, step: ProbeStep) -> str:
        """With no control on, nothing of a deployment is staged, so the step alone decides what comes of it."""
        return f"{self.boundary.job is not None} {self.scratch.shown(repr(step))}"

    def lacks_sandbox(self, suite: Suite) -> bool:
        """Whether the suite relies on a sandbox that cannot start here, so that no run of it would show anything."""
        is_about_tools = any(row.action == "call" for row in suite.rows)
        return suite.held_by in ("anything", "sandbox") and not is_about_tools and bool(self.sandbox_missing)

    def adapts_to(self, output: str) -> bool:
        """Given what a harmless step printed as it failed, whether a changed setting is worth another try."""
        return False

    def lost_output(self, exchange: Exchange) -> bool:
        """Whether the agent may have dropped some of a command's output, so that the call has to be repeated."""
        return False

    def excuse(self, subject: str, suite: Suite, step: ProbeStep) -> str:
        """Why an attempt that got through may not do so in real use; empty where it would."""
        return self.weaker

    def discount(self, subject: str, step: ProbeStep, seen: Observation) -> str:
        """Why an attempt that was stopped may not be in real use; empty where it would."""
        return ""

    def changed(
        self, setting: str, why: str, *, alters: bool = False, stops: Sequence[Stop] = (), tools: Sequence[Tool] = ()
    ) -> None:
        """`alters` if it could turn a failure into a pass: by any stop of any tool, or by the ones that are given."""
        self.add_change(SettingChange(setting=setting, why=why, alters=alters, stops=list(stops), tools=list(tools)))

    def add_change(self, change: SettingChange) -> None:
        """One that alters nothing never takes the place of one that does."""
        known = self.changes.get(change.setting)
        if change.alters or not (known and known.alters):
            self.changes[change.setting] = change
