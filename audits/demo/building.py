import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial, reduce
from pathlib import Path
from typing import Any

import time_machine
import yaml
from django.conf import settings
from django.core.management import CommandError
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from audits.actions import acceptances, evidence, findings, organization, reviews, rulings
from audits.actions.deployments import Details, register_deployment
from audits.actions.evaluations import evaluate
from audits.actions.machines import enrol_machine, store_report
from audits.core.boundary import Boundary
from audits.core.boundary.answers import overlay
from audits.core.catalog import load_catalog
from audits.demo.campaigns import STARTED_DAYS_AGO, start_campaign
from audits.demo.probes import record_made_up_passes
from audits.models import Deployment, Repository, Review, Source
from audits.pipeline.actors import EXECMAP, log_event
from audits.pipeline.queue import take_queued_audits
from audits.pipeline.sweeping import sweep
from audits.queries.baselines import all_baselines
from audits.reading import SourceFile, for_job
from audits.sources.machine.report import AgentReport, MachineReport, SystemName, file_hash
from audits.spreadsheets.questionnaire import boundary_from
from governance.accounts.actions.teams import add_team
from governance.accounts.actions.users import add_user, new_password, set_password
from governance.accounts.models import Role, Team, User

_DAYS = 151
_FORGE = "git.example.com/demo"
_ACCOUNTS = {f"demo-{role}": role for role in Role.values}


def prepare_demo() -> str:
    """Builds the demo the first time. Returns how to sign in, with a password that is new at each start."""
    if not settings.DEMO:
        raise CommandError("Made-up data goes only into the demo's own folder: run `execmap serve --demo`.")
    password = new_password()
    with transaction.atomic():
        if not Team.objects.exists():
            _Demo().build()
        for user in User.objects.filter(username__in=_ACCOUNTS):
            set_password(user=user, password=password, by=EXECMAP)
    others = ", ".join(name for name in _ACCOUNTS if name != "demo-security")
    return f"\nThis is made-up data. Sign in with:\n  User:     demo-security (or {others})\n  Password: {password}\n\n"


def load_plan(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))


class _Demo:
    def __init__(self) -> None:
        self.plan, self.examples = load_plan("organization.yaml"), load_plan("examples.yaml")
        self.teams: dict[str, Team] = {}
        self.users: dict[str, User] = {}

    def build(self) -> None:
        steps: list[tuple[int, Callable[[], None]]] = [(_DAYS, self._set_up)]
        steps += [(row[5], partial(self._register, *row)) for row in self.plan["deployments"]]
        steps += [(row[3], partial(self._report, *row)) for row in self.plan["machines"]]
        steps += [(0, self._list_repositories), (STARTED_DAYS_AGO, start_campaign)]
        steps += [(day, partial(self._happen, name, what)) for day, name, what in self.plan["history"]]
        steps += [(one["day"], partial(self._evaluate, one)) for one in self.plan["evaluations"]]
        steps += [(day, partial(self._keep_up, day)) for day in (*range(_DAYS - 3, 0, -3), 0)]
        now = timezone.now()
        for order, (day, step) in enumerate(sorted(steps, key=lambda step: -step[0])):
            with time_machine.travel(now - timedelta(days=day, minutes=len(steps) - order)):
                step()

    def _keep_up(self, day: int) -> None:
        """What the sweep and the teams would do. Some teams are slower than others, so the queue has every state."""
        sweep()
        while take_queued_audits():
            pass
        for review in Review.objects.open().select_related("deployment__team"):
            deployment, waited = review.deployment, (timezone.now() - review.due_at).days
            if waited >= self.plan["days_to_confirm"].get(deployment.team.slug, 0):
                engineer = self.users[f"demo-{deployment.team.slug}"]
                reviews.confirm_boundary(review=review, revision_number=deployment.revision_number, by=engineer)
                if day > self.plan["reviewer_away_days"]:
                    reviews.sign_off(reviews=[review], by=self.users["demo-security"])

    def _files(self, example: str) -> list[SourceFile]:
        files = [SourceFile(path, text) for path, text in self.examples[example].items()]
        return for_job(files, self.plan["jobs"].get(example, ""))

    def _add_user(self, name: str, role: str, teams: list[Team]) -> None:
        self.users[name] = add_user(username=name, role=role, teams=teams, password=None, by=EXECMAP)

    def _set_up(self) -> None:
        for slug, name in self.plan["teams"].items():
            self.teams[slug] = add_team(slug=slug, name=name, by=EXECMAP)
            self._add_user(f"demo-{slug}", Role.ENGINEER, [self.teams[slug]])
        for name, role in _ACCOUNTS.items():
            self._add_user(name, role, [self.teams["platform"]] if role == Role.ENGINEER else [])
        reviewer = self.users["demo-security"]
        for managed in self.plan["managed"]:
            teams = [self.teams[slug] for slug in managed["teams"]]
            organization.attach_layer_files(
                files=self._files(managed["example"]), layer="managed", teams=teams, by=reviewer
            )
        for control in self.plan["shared_controls"]:
            organization.save_shared_control(
                **control | {"teams": [self.teams[slug] for slug in control["teams"]]}, by=reviewer
            )
        organization.set_organization_answers(answers=Boundary(**self.plan["organization_answers"]), by=reviewer)

    def _register(
        self, team: str, name: str, tier: str, environment: str, example: str | None, day: int, answers: list[str]
    ) -> None:
        register_deployment(
            team=self.teams[team],
            slug=slugify(name),
            details=Details(name=name, tier=tier, environment=environment),
            files=self._files(example) if example else [],
            answers=reduce(overlay, (Boundary(**self.plan["answers"][one]) for one in answers), Boundary()),
            by=self.users[f"demo-{team}"],
        )

    def _report(self, team: str, name: str, system: SystemName, day: int, version: str, is_managed: bool) -> None:
        managed = self.examples["organization-managed"] if is_managed else {}
        agent = AgentReport(
            agent=self.plan["machine_agent"]["name"],
            installs={self.plan["machine_agent"]["program"]: version},
            user_files=self.examples["laptop"],
            managed_files=managed,
            managed_hashes={path: file_hash(text) for path, text in managed.items()},
        )
        machine = enrol_machine(team=self.teams[team], name=name, secret=new_password(), by=EXECMAP)
        store_report(machine=machine, report=MachineReport(name=name, system=system, agents=[agent]))

    def _list_repositories(self) -> None:
        """What a sync would have left. The source is paused, and the demo connects to none."""
        source = Source.objects.create(
            name="demo", kind=Source.Kind.GITEA, urls=[f"https://{_FORGE}"], is_active=False, listed_at=timezone.now()
        )

        def add(team: Team, name: str, status: str, error: str = "") -> Repository:
            return source.repositories.create(
                team=team,
                name=f"demo/{name}",
                key=name,
                place=f"{_FORGE}/{name}",
                listing={"is_public": False},
                status=status,
                error=error,
                synced_at=None if status == Repository.Status.WAITING else timezone.now(),
            )

        for team, *row in self.plan["repositories"]:
            add(self.teams[team], *row)
        with_files = [row[1] for row in self.plan["deployments"] if row[4]]
        for one in Deployment.objects.active().filter(name__in=with_files).select_related("team"):
            one.repository = add(one.team, re.sub("-(in-ci|on-laptops)$", "", one.slug), Repository.Status.AGENTS)
            one.save(update_fields=["repository"])
        log_event(EXECMAP, "source.added", "Added the made-up source demo", source=source.pk)

    def _happen(self, name: str, what: dict[str, Any]) -> None:
        deployment, reviewer = Deployment.objects.get(name=name), self.users["demo-security"]
        engineer = self.users[f"demo-{deployment.team.slug}"]
        if "example" in what:
            register_deployment(
                team=deployment.team,
                slug=deployment.slug,
                files=self._files(what["example"]),
                pushed=what.get("pushed", False),
                by=engineer,
            )
        elif "observed" in what:
            record_made_up_passes(deployment, what["observed"], engineer, reviewer)
        elif "accept" in what:
            self._accept(deployment, what, engineer, reviewer)
        elif "lifecycle" in what:
            register_deployment(
                team=deployment.team, slug=deployment.slug, details=Details(lifecycle=what["lifecycle"]), by=reviewer
            )
        elif "ruling" in what:
            ends_at = timezone.now() + timedelta(days=365)
            rulings.rule_not_applicable(
                deployment=deployment, category=what["ruling"], reason=what["reason"], ends_at=ends_at, by=reviewer
            )
        else:
            self._test(deployment, what, engineer, reviewer)

    def _evaluate(self, candidate: dict[str, Any]) -> None:
        evaluate(
            baseline=all_baselines()["default-high"],
            product=candidate["product"],
            name=candidate["name"],
            files=self._files(candidate["example"]) if "example" in candidate else [],
            answers=boundary_from(candidate["answers"]),
            by=self.users["demo-procurement"],
        )

    def _accept(self, deployment: Deployment, what: dict[str, Any], engineer: User, reviewer: User) -> None:
        found, ends_at = (
            list(deployment.findings.open().filter(rule=what["accept"])),
            timezone.now() + timedelta(days=what["days"]),
        )
        findings.comment_on_findings(findings=found, text="Demo data: the team has looked at this.", by=engineer)
        asked = acceptances.request_acceptances(findings=found, reason=what["reason"], ends_at=ends_at, by=engineer)
        if not what.get("pending"):
            acceptances.decide_acceptances(acceptances=asked, approve=True, by=reviewer)

    def _test(self, deployment: Deployment, what: dict[str, Any], engineer: User, reviewer: User) -> None:
        summary = f"Demo data: no such test was run. {what.get('saw', '')}".strip()
        recorded = evidence.record_evidence(
            deployment=deployment,
            subject_type="control" if what["test"] in load_catalog().kinds else "composition",
            subject=what["test"],
            result=what["result"],
            method=what.get("method", "probe"),
            summary=summary,
            attachments=[("notes.txt", summary.encode())],
            by=engineer,
        )
        if recorded.review == recorded.Review.PENDING and not what.get("pending"):
            evidence.review_evidence(evidence=recorded, accept=True, by=reviewer)
        if what.get("share"):
            evidence.share_evidence(evidence=recorded, shared=True, by=reviewer)
