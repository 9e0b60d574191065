"""An organization with two teams and a user of every role, and small configurations to register."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import time_machine

PASSWORD = "a-password-for-tests"
STRICT_SANDBOX = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
SANDBOX_AND_DENYLIST = {"sandbox": STRICT_SANDBOX, "permissions": {"defaultMode": "default", "deny": ["Bash(curl:*)"]}}
# By the head of the log that they follow, the rows of `org`.
_ORGANIZATIONS = {}


def claude_files(settings):
    from audits.reading import SourceFile

    return [SourceFile(".claude/settings.json", json.dumps(settings, indent=2))]


@pytest.fixture
def org(db):
    """`owner` and `teammate` are engineers of `team`; `outsider` is an engineer of `other_team`."""
    from django.core.cache import cache

    from audits.models import Event
    from audits.queries.log import current_head
    from governance.accounts.models import Team, User

    cache.clear()
    # The actions take a fifth of a usual test's time, so later tests get a copy of the rows that they stored.
    if (head := current_head()) in _ORGANIZATIONS:
        for model, rows in _ORGANIZATIONS[head].items():
            model.objects.bulk_create(model(**row) for row in rows)
    else:
        _add_organization()
        stored = (Team.objects, User.objects, User.teams.through.objects, Event.objects.filter(number__gt=head.number))
        _ORGANIZATIONS[head] = {rows.model: list(rows.values()) for rows in stored}
    teams, users = Team.objects.in_bulk(field_name="slug"), {user.username: user for user in User.objects.all()}
    return SimpleNamespace(team=teams["payments"], other_team=teams["search"], **users)


def _add_organization():
    from audits.pipeline.actors import COMMAND_LINE
    from governance.accounts.actions.teams import add_team
    from governance.accounts.actions.users import add_user

    team = add_team(slug="payments", name="Payments", by=COMMAND_LINE)
    other_team = add_team(slug="search", name="Search", by=COMMAND_LINE)
    users = {role: (role, []) for role in ("admin", "security", "auditor", "procurement")}
    users |= {"owner": ("engineer", [team]), "teammate": ("engineer", [team]), "outsider": ("engineer", [other_team])}
    for name, (role, teams) in users.items():
        add_user(username=name, role=role, teams=teams, password=PASSWORD, by=COMMAND_LINE)


@pytest.fixture
def register(org):
    """Registers or updates a Claude Code deployment with these settings, and returns it."""
    from audits.actions.deployments import register_deployment

    def register(settings=SANDBOX_AND_DENYLIST, *, slug="checkout", team=None, by=None, answers=None, **details):
        files = None if settings is None else claude_files(settings)
        by = by or (org.owner if team in (None, org.team) else org.outsider)
        return register_deployment(
            team=team or org.team, slug=slug, files=files, answers=answers, details=details, by=by
        ).deployment

    return register


@pytest.fixture
def deployment(register):
    return register(name="Checkout agent")


@pytest.fixture
def record(org):
    """Records evidence, by default a reviewer's passing probe of the sandbox."""
    from audits.actions.evidence import record_evidence

    def record(deployment, subject="os-sandbox", result="passed", *, method="probe", by=None, **more):
        if result == "passed" and not more.get("attachments"):
            more.setdefault("link", "https://ci.example.com/runs/1")
        subject_type = "composition" if "-vs-" in subject or "+" in subject else "control"
        return record_evidence(
            deployment=deployment,
            subject_type=subject_type,
            subject=subject,
            result=result,
            method=method,
            by=by or org.security,
            **more,
        )

    return record


def state_of(cell):
    return cell.lapsed_state if cell.lapses_at and cell.lapses_at <= datetime.now(UTC) else cell.state


def is_accepted(cell):
    return bool(cell.accepted_until and cell.accepted_until > datetime.now(UTC))


def state(deployment, subject):
    """A category's or a composition's state, as the heatmaps count it."""
    cells = deployment.cells
    return state_of(cells.filter(composition=subject).first() or cells.get(category=subject, composition=""))


def everything_stored():
    from django.apps import apps

    return repr([list(model._base_manager.order_by("pk").values()) for model in apps.get_models()])


@pytest.fixture
def as_user(db):
    """A signed-in browser."""
    from tests.support.fresh_pages import FreshPageClient

    def as_user(user):
        client = FreshPageClient()
        client.force_login(user)
        return client

    return as_user


@pytest.fixture
def api(db):
    """An API client with a real token."""
    from rest_framework.test import APIClient

    from governance.accounts.actions.tokens import issue_token

    def api(user):
        client = APIClient(headers={"Authorization": f"Bearer {issue_token(user=user, name='Tests', by=user)[1]}"})
        client.default_format = "json"
        return client

    return api


def run_the_tasks():
    """What beat and the workers would do, until nothing is left."""
    from audits import tasks

    tasks.sweep()
    while tasks.take_audits():
        pass
    while tasks.deliver():
        pass


@pytest.fixture
def clock():
    """`clock.shift(timedelta)` moves time on."""
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield traveller
