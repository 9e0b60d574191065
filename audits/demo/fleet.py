"""A large made-up fleet. Some dozens of deployments live through half a year of real actions, and are then copied."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial, reduce
from random import Random
from typing import TypeVar, cast

import time_machine
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone
from django.utils.text import slugify

from audits.actions import acceptances, evidence, reviews, rulings
from audits.actions.deployments import Details, register_deployment
from audits.actions.inputs import product_named
from audits.core.assessment.subjects import pair_kinds, subjects_of
from audits.core.boundary import Boundary
from audits.core.boundary.answers import overlay
from audits.demo.building import load_plan
from audits.demo.copying import Copy, Rows, rows_of, store_copies
from audits.models import Deployment, Organization, Review
from audits.pipeline.actors import System
from audits.pipeline.locks import lock_organization
from audits.pipeline.queue import take_queued_audits
from audits.pipeline.sweeping import sweep
from audits.queries.catalog import current_catalog
from audits.reading import SourceFile
from governance.accounts.actions.teams import add_team
from governance.accounts.actions.users import add_user
from governance.accounts.models import Role, Team, User

MARK = "made-up"
ORIGINALS = 80
_DAYS = 180
_SEEDER = System("seed_fleet")
_SAID = "Made-up data: this never happened."

_Choice = TypeVar("_Choice")


@transaction.atomic
def seed_fleet(*, teams: int, deployments: int, seed: int = 0, beside_real_ones: bool = False) -> None:
    """Run again, it adds to the made-up teams that are there."""
    lock_organization()
    if not beside_real_ones and (real := Deployment.objects.exclude(team__slug__startswith=f"{MARK}-").count()):
        raise ValidationError(
            f"This database holds deployments that seed_fleet did not make ({real:,}), and made-up ones could never be "
            "taken out of its log. Name an empty one with EXECMAP_DATA_DIR or DATABASE_URL, or pass --force."
        )
    with time_machine.travel(timezone.now() - timedelta(days=_DAYS + 1)):
        fleet = _Fleet(teams, Random(seed))
    with transaction.atomic():
        rows = fleet.originals(min(deployments, ORIGINALS))
        transaction.set_rollback(True)
    for product in {one.product for one in rows[Deployment]} - {""}:
        product_named(product)
    store_copies(rows, fleet.copies(rows[Deployment], deployments))
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # A small sample serves until autovacuum takes its own.
            cursor.execute("SET LOCAL default_statistics_target = 10; ANALYZE")


def _team(number: int) -> Team:
    slug = f"{MARK}-{number:03}"
    return Team.objects.filter(slug=slug).first() or add_team(slug=slug, name=f"Made-up {number:03}", by=_SEEDER)


def _user(name: str, role: str, teams: list[Team]) -> User:
    """Nobody can sign in as one of these until `reset_password` gives it a password."""
    found = User.objects.filter(username=f"{MARK}-{name}").first()
    return found or add_user(username=f"{MARK}-{name}", role=role, teams=teams, password=None, by=_SEEDER)


class _Fleet:
    def __init__(self, teams: int, random: Random) -> None:
        self.random, self.plan, self.examples = random, load_plan("fleet.yaml"), load_plan("examples.yaml")
        self._decks: dict[object, list[object]] = defaultdict(list)
        self.answers = load_plan("organization.yaml")["answers"]
        self.teams = [_team(number) for number in range(1, teams + 1)]
        self.owners = {
            team: _user(f"engineer-{number:03}", Role.ENGINEER, [team]) for number, team in enumerate(self.teams, 1)
        }
        self.reviewer, self.engineer = _user("security", Role.SECURITY, []), self.owners[self.teams[0]]

    def _pick(self, weights: dict[_Choice, int]) -> _Choice:
        """From a shuffled deck, so that what is rare still turns up among a few originals."""
        deck = self._decks[tuple(weights.items())]
        if not deck:
            deck += self.random.sample(list(weights), sum(weights.values()), counts=list(weights.values()))
        return cast(_Choice, deck.pop())

    def _happens(self, what: str) -> bool:
        chance = self.plan["chances"][what]
        return bool(self._pick({what: chance, "": 100 - chance}))

    def originals(self, count: int) -> Rows:
        slugs = [f"{MARK}-original-{number}" for number in range(count)]
        steps = [step for slug in slugs for step in self._life(slug)]
        steps += [(day, self._keep_up) for day in (20, 5, 0)]
        now = timezone.now()
        for order, (day, step) in enumerate(sorted(steps, key=lambda step: -step[0])):
            with time_machine.travel(now - timedelta(days=day, minutes=len(steps) - order)):
                step()
        return rows_of(list(self.teams[0].deployments.filter(slug__in=slugs).values_list("pk", flat=True)))

    def _life(self, slug: str) -> list[tuple[int, Callable[[], None]]]:
        """What happens to one deployment, and how many days ago."""
        tier, example = self._pick(self.plan["tiers"]), self._pick(self.plan["examples"])
        cadence = Organization.current().cadence_days[tier]
        age = self.random.randint(1, max(min(cadence + (30 if self._happens("late") else -7), _DAYS), 1))
        deeds: dict[str, Callable[[Deployment], None]] = {
            "revised": partial(self._revise, example),
            "accepted": self._accept,
            "ruled": self._rule,
        }
        later = [deed for what, deed in deeds.items() if self._happens(what)]
        later += [self._test] * self.random.randint(1, 3) if self._happens("tested") else []

        def do(deed: Callable[[Deployment], None]) -> None:
            deed(self.teams[0].deployments.get(slug=slug))

        steps: list[tuple[int, Callable[[], None]]] = [(age, partial(self._register, slug, tier, example))]
        return steps + [(self.random.randint(1, age), partial(do, deed)) for deed in later]

    def _files(self, example: str) -> list[SourceFile]:
        files = dict(self.examples[example])
        if self._happens("managed") and example.startswith("claude"):
            files |= self.examples["organization-managed"]
        # One example has a comment in its JSON, on purpose.
        with suppress(KeyError, ValueError):
            settings = json.loads(files[".claude/settings.json"])
            for decision, rules in self.plan["rules"].items():
                own = settings.setdefault("permissions", {}).setdefault(decision, [])
                own += self.random.sample(rules, self.random.randint(0, 3))
            files[".claude/settings.json"] = json.dumps(settings, indent=2)
        return [SourceFile(path, text) for path, text in files.items()]

    def _register(self, slug: str, tier: str, example: str) -> None:
        said = [name for choices in self.plan["answers"] if (name := self._pick(choices))]
        said += ["in-container"] if "container" in example else []
        register_deployment(
            team=self.teams[0],
            slug=slug,
            details=Details(tier=tier, lifecycle=self._pick(self.plan["lifecycles"]), owner=self.engineer),
            files=self._files(example),
            answers=reduce(overlay, (Boundary(**self.answers[name]) for name in said), Boundary()),
            by=_SEEDER,
        )

    def _revise(self, example: str, deployment: Deployment) -> None:
        register_deployment(team=deployment.team, slug=deployment.slug, files=self._files(example), by=_SEEDER)

    def _test(self, deployment: Deployment) -> None:
        catalog = current_catalog()
        if subjects := subjects_of(deployment.current_revision().boundary, catalog):
            # Most subjects are pairs of controls with no name, which few people test.
            weights = [1 if pair_kinds(catalog, subject) else 50 for _, subject in subjects]
            subject_type, subject = self.random.choices(subjects, weights)[0]
            evidence.record_evidence(
                deployment=deployment,
                subject_type=subject_type,
                subject=subject,
                result=self._pick(self.plan["results"]),
                method="probe",
                summary=_SAID,
                link="https://example.com/demo",
                gathered_by="nobody",
                by=self.engineer if self._happens("unreviewed") else self.reviewer,
            )

    def _accept(self, deployment: Deployment) -> None:
        if findings := list(deployment.findings.unaccepted().order_by("key")[:1]):
            ends_at = timezone.now() + timedelta(days=120)
            asked = acceptances.request_acceptances(findings=findings, reason=_SAID, ends_at=ends_at, by=self.engineer)
            if not self._happens("unreviewed"):
                acceptances.decide_acceptances(acceptances=asked, approve=True, by=self.reviewer)

    def _rule(self, deployment: Deployment) -> None:
        ends_at = timezone.now() + timedelta(days=365)
        rulings.rule_not_applicable(
            deployment=deployment, category="static-analysis", reason=_SAID, ends_at=ends_at, by=self.reviewer
        )

    def _keep_up(self) -> None:
        sweep()
        while take_queued_audits():
            pass
        waiting = Review.objects.open().filter(deployment__slug__startswith=f"{MARK}-original-", confirmed_at=None)
        for review in waiting.select_related("deployment__team"):
            if self._happens("confirmed"):
                number = review.deployment.revision_number
                reviews.confirm_boundary(review=review, revision_number=number, by=self.engineer)

    def copies(self, originals: list[Deployment], count: int) -> dict[int, list[Copy]]:
        copies, taken = defaultdict(list), Deployment.objects.count()
        # They are in order of age, which should not decide how common each is.
        originals = self.random.sample(originals, len(originals))
        pairs = zip(self._spread(originals, count), self._spread(self.teams, count), strict=True)
        for number, (original, team) in enumerate(pairs, taken + 1):
            name = (
                f"Made-up {self.random.choice(self.plan['systems'])} {self.random.choice(self.plan['parts'])} {number}"
            )
            environment = self._pick(self.plan["environments"])
            copies[original.pk].append(Copy(team, self.owners[team], slugify(name), name, environment))
        return copies

    def _spread(self, choices: list[_Choice], count: int) -> list[_Choice]:
        """Each at least once, if there is room, and the first about ten times as often as the last."""
        weights = [1 / (place + len(choices) / 9) for place in range(len(choices))]
        spread = [*choices[:count], *self.random.choices(choices, weights, k=max(count - len(choices), 0))]
        self.random.shuffle(spread)
        return spread
