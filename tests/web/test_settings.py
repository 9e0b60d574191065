import json

from django.test import Client

from audits.models import Deployment
from governance.accounts.models import Team, Token, User
from tests.sign_in.steps import is_signed_in, logged, sign_in
from tests.support.organization import PASSWORD, STRICT_SANDBOX, everything_stored, state


def test_an_admin_adds_a_team_and_a_user_who_can_sign_in(org, as_user):
    admin = as_user(org.admin)
    admin.post("/settings/teams/", {"name": "Data Science"})
    page = admin.post(
        "/settings/users/", {"username": "new", "role": "engineer", "teams": [Team.objects.get(slug="data-science").pk]}
    )
    assert is_signed_in(sign_in("NEW", page.context["secret"]))
    assert page.context["secret"] not in everything_stored()
    assert "is taken" in admin.post("/settings/users/", {"username": "New", "role": "engineer"}).text


def test_failed_sign_ins_are_limited(org):
    for _ in range(5):
        assert not is_signed_in(sign_in("owner", "wrong"))
    assert not is_signed_in(sign_in("owner", PASSWORD))


def test_deactivating_a_user_ends_their_sessions_and_tokens(org, as_user, api):
    browser, client = sign_in("owner", PASSWORD), api(org.owner)
    as_user(org.admin).post(f"/settings/users/{org.owner.pk}/", {"role": "engineer"})
    assert not is_signed_in(browser)
    assert client.get("/api/v1/deployments/").status_code == 401


def test_reactivating_brings_back_no_session_or_token(org, as_user, api):
    browser, client = sign_in("owner", PASSWORD), api(org.owner)
    for change in ({}, {"is_active": "on"}):
        as_user(org.admin).post(f"/settings/users/{org.owner.pk}/", {"role": "engineer"} | change)
    assert (is_signed_in(browser), client.get("/api/v1/deployments/").status_code) == (False, 401)
    assert (is_signed_in(sign_in("owner", PASSWORD)), logged("token.revoked")) == (True, ["admin"])


def test_another_host_header_gives_no_more_guesses(org):
    for port in range(5):
        sign_in("OWNER", "wrong", host=f"localhost:{port}")
    assert not is_signed_in(sign_in("owner", PASSWORD))


def test_guesses_at_the_current_password_are_limited(org, as_user):
    browser = as_user(org.owner)
    assert [browser.post("/settings/password/", {"current": "x"}).status_code for _ in range(11)][-2:] == [200, 429]


def test_the_last_admin_stays(org, as_user):
    page = as_user(org.admin).post(f"/settings/users/{org.admin.pk}/", {"role": "auditor", "is_active": "on"})
    assert "only admin" in page.text
    assert User.objects.get(username="admin").is_admin


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(org):
    here, elsewhere, new = sign_in("owner", PASSWORD), sign_in("owner", PASSWORD), "another-long-password"
    assert "not your password" in here.post("/settings/password/", {"current": "x", "password": new, "again": new}).text
    assert "too short" in here.post("/settings/password/", {"current": PASSWORD, "password": "x", "again": "x"}).text
    here.post("/settings/password/", {"current": PASSWORD, "password": new, "again": new})
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)


def test_a_token_is_shown_once_kept_hashed_and_revocable(org, as_user):
    browser = as_user(org.owner)
    secret = browser.post("/settings/tokens/", {"name": "CI", "days": 5}).context["secret"]
    caller = Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in browser.get("/settings/tokens/").text + everything_stored()
    assert caller.get("/api/v1/deployments/").status_code == 200
    browser.post(f"/settings/tokens/{Token.objects.get().pk}/revoke/")
    assert caller.get("/api/v1/deployments/").status_code == 401


def test_a_reviewer_sets_what_deployments_inherit(org, register, as_user):
    deployment, reviewer = register({}), as_user(org.security)
    managed = {"layer": "managed", "path": "managed-settings.json"}
    broken = reviewer.post("/settings/files/", managed | {"text": '{\n"sandbox": '})
    assert "managed-settings.json, line 2" in broken.text
    assert "&quot;sandbox&quot;" in broken.text
    planned = reviewer.post("/settings/files/", managed | {"text": json.dumps({"sandbox": STRICT_SANDBOX})})
    reviewer.post(planned["Location"], {"places": "repository", "everyone": "on"})
    reviewer.post("/settings/answers/", {"approval_gates.diff_review": "yes"})
    reviewer.post(
        "/settings/shared-controls/", {"kind": "code-scanning", "name": "Scanner", "deployments": "payments/checkout"}
    )
    assert [state(deployment, name) for name in ("isolation", "scope-creep", "static-analysis")] == ["declared"] * 3
    assert Deployment.objects.get().verdict == "meets"


def test_a_reviewer_overrides_a_cell_and_adds_a_kind(org, deployment, as_user):
    reviewer = as_user(org.security)
    reviewer.post("/crosswalk/kinds/os-sandbox/", {"category": "isolation", "strength": "none", "reason": "Not here."})
    assert state(deployment, "isolation") == "uncovered"
    kind = {
        "name": "Recording",
        "slug": "recording",
        "summary": "Records.",
        "facet": "provenance",
        "reason": "Complete.",
    }
    page = reviewer.post(
        "/crosswalk/add/",
        kind | {"category": "provenance", "strength": "primary", "neighbours": "mcp", "bypass": "Servers."},
        follow=True,
    )
    assert all(words in page.text for words in ("Complete.", "Servers.", "Added by security on "))


def test_the_checklist_asks_for_a_slug_where_the_name_gives_no_free_one(org, as_user):
    admin = as_user(org.admin)
    for name, cause in (
        ("数据", "No short id can be made"),
        ("PAYMENTS", "The team Payments already has the short id"),
    ):
        page = admin.post("/start/", {"name": name}).text
        assert cause in page
        assert 'name="slug"' in page
    admin.post("/start/", {"name": "数据", "slug": "data"})
    assert Team.objects.get(slug="data").name == "数据"
