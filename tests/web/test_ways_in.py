"""Landing pages, navigation, next steps, the diagram, and forms that answer."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from audits.actions.acceptances import request_acceptances
from audits.actions.crosswalk import override_cell
from audits.core.boundary import Boundary
from tests.support.organization import PASSWORD, STRICT_SANDBOX

ANSWERED = Boundary(
    sandbox={"enabled": True},
    approval_gates={"diff_review": True, "commands": "human"},
    static_checks=[{"name": "CodeQL", "stage": "before-merge"}],
)
ASKS = {"permissions": {"defaultMode": "default"}}


@pytest.mark.parametrize(
    ("name", "asked", "lands"),
    [
        ("owner", "/", "/deployments/yours/"),
        ("owner", "/findings/", "/findings/"),
        ("procurement", "/", "/procurement/"),
    ],
)
def test_role_lands_on_its_page(org, client, name, asked, lands):
    sign_in = client.get(asked).url
    assert client.post(sign_in, {"login": name, "password": PASSWORD}, follow=True).request["PATH_INFO"] == lands


@pytest.mark.parametrize("name", ["owner", "auditor", "procurement"])
def test_navigation_offers_only_what_opens(org, as_user, name):
    client = as_user(getattr(org, name))
    navigation = re.search(r'<nav class="main-nav".*?</nav>', client.get("/settings/tokens/").text, re.DOTALL)[0]
    assert 3 <= navigation.partition("<details")[0].count("<a ") <= 6
    assert {client.head(url, follow=True).status_code for url in set(re.findall('href="(.*?)"', navigation))} == {200}


def test_engineer_sees_own_deployments_with_their_next_steps(org, register, as_user):
    register({"permissions": {"defaultMode": "bypassPermissions"}}, slug="open", by=org.teammate)
    register({"sandbox": STRICT_SANDBOX} | ASKS, slug="unsaid")
    register(None, slug="untested", answers=ANSWERED)
    register(slug="theirs", team=org.other_team)
    rows = as_user(org.owner).get("/deployments/yours/").context["rows"]
    assert {one.slug: step.verb for one, step in rows} == {"unsaid": "Answer", "untested": "Test", "open": "Fix"}
    assert rows[-1][0].slug == "open"


def lines(page):
    return {part.name: part.line for part in page.context["diagram"].ways()}


def test_diagram_draws_unknown_as_neither_open_nor_closed(org, register, as_user):
    page = as_user(org.owner).get(register(None, answers=Boundary()).get_absolute_url())
    assert set(lines(page).values()) == {"unknown"}
    assert [wall.state for wall in page.context["diagram"].walls()] == ["unknown"]


def test_diagram_links_open_ways_to_their_findings(org, register, as_user):
    servers = [{"name": f"server-{number}", "pinned": False} for number in range(50)]
    sandbox = STRICT_SANDBOX | {"network": {"allowedDomains": ["*"]}}
    deployment = register({"sandbox": sandbox} | ASKS, answers=Boundary(tool_servers=servers), tier="critical")
    client = as_user(org.owner)
    page = client.get(deployment.get_absolute_url())
    # This tier wants the sandbox tested, which does not make it an open way.
    assert lines(page).items() >= {"Files": "closed", "Network": "open", "Tool servers": "open"}.items()
    diagram = re.search(r'id="diagram".*?</section>', page.text, re.DOTALL)[0]
    assert "and 45 more" in diagram
    keys, findings = re.findall(r'findings/#(.*?)"', diagram), client.get(f"{deployment.get_absolute_url()}findings/")
    assert {key.partition(":")[0] for key in keys} >= {"egress-allows-any", "tool-server-unpinned"}
    assert all(f'id="{key}"' in findings.text for key in keys)


def test_diagram_names_the_override_that_opens_a_way(org, register, as_user):
    override_cell(kind="os-sandbox", category="isolation", strength="none", reason="Only VMs.", by=org.security)
    files = as_user(org.owner).get(register().get_absolute_url()).context["diagram"].ways()[0]
    assert files.line == "open"
    assert files.about.endswith("change. A reviewer's override does not count “OS sandbox” as a limit here.")


def test_reading_no_files_says_so(org, as_user):
    assert "There is no file to read" in as_user(org.owner).post("/register/", {"read": ""}).text


def test_form_without_a_message_says_what_was_logged(org, as_user):
    page = as_user(org.admin).post("/settings/teams/payments/", {"name": "Billing"}, follow=True)
    assert list(map(str, page.context["messages"])) == ["Renamed the team Payments to Billing."]


def test_acceptance_says_what_is_wrong_with_its_date_and_is_marked_while_it_waits(org, deployment, as_user):
    client, finding, now = as_user(org.owner), deployment.findings.open().first(), timezone.now()
    for days, cause in ((-2, "That day has passed"), (400, "too far ahead")):
        form = {"do": "request", "reason": "Soon gone", "ends_at": (now + timedelta(days=days)).date()}
        assert cause in client.post(finding.get_absolute_url(), form).text
    request_acceptances(findings=[finding], reason="Soon gone", ends_at=now + timedelta(days=9), by=org.owner)
    for url in ("/findings/", f"{deployment.get_absolute_url()}findings/"):
        assert client.get(url).text.count('<span class="tag">Acceptance requested') == 1
