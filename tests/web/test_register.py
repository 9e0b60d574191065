import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from audits.core.boundary import Boundary
from audits.models import Deployment
from audits.web.starters import STARTERS
from tests.support.forms import as_sent
from tests.support.organization import SANDBOX_AND_DENYLIST, everything_stored, state

SECRET = "q8Zr" + "4Lm9Xw2VbT7cK1pD"
SETTINGS = json.dumps(SANDBOX_AND_DENYLIST, indent=2)


@pytest.fixture
def browser(org, as_user):
    return as_user(org.owner)


def upload(browser, content, file_name="settings.json", /, **more):
    data = content if isinstance(content, bytes) else content.encode()
    return browser.post("/register/", {"upload": SimpleUploadedFile(file_name, data), "read": "", **more})


def save(browser, page, url="/register/", **changes):
    return browser.post(url, as_sent(page, "register") | {"save": ""} | changes)


def test_files_are_shown_as_read_before_anything_is_stored(browser):
    before = everything_stored()
    page = upload(browser, SETTINGS, save="")
    assert "What they say: Claude Code" in page.text
    assert everything_stored() == before
    assert save(browser, page, name="Our agent").url == "/teams/payments/deployments/our-agent/"
    assert state(Deployment.objects.get(), "isolation") == "declared"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_like_a_clean_one(browser, encoding):
    save(browser, upload(browser, SETTINGS), name="Clean")
    save(browser, upload(browser, SETTINGS.replace("\n", "\r\n").encode(encoding)), name="Windows")
    clean, windows = (deployment.current_revision() for deployment in Deployment.objects.order_by("pk"))
    assert clean.boundary == windows.boundary


def test_a_secret_does_not_come_back_in_the_page(browser):
    page = upload(browser, json.dumps({"permissions": {}, "env": {"SERVICE_TOKEN": SECRET}}))
    assert SECRET not in page.text
    save(browser, page, name="With a secret")
    assert Deployment.objects.get().findings.filter(rule="secret-literal").exists()


def test_a_broken_file_is_named_and_the_input_is_kept(browser):
    page = browser.post(
        "/register/", {"paste_path": ".claude/settings.json", "paste_text": '{\n"sandbox": {\n"enabled": yes}}'}
    )
    page = save(browser, page, name="Kept", **{"sandbox.runs_in": "vm", "static_checks-0-name": "Our scanner"})
    assert ".claude/settings.json, line 3" in page.text
    assert not Deployment.objects.exists()
    kept = as_sent(page, "register")
    assert (kept["name"], kept["sandbox.runs_in"], kept["static_checks-0-name"]) == (["Kept"], ["vm"], ["Our scanner"])
    assert save(browser, page, file_text=SETTINGS).status_code == 302


def test_a_scanner_named_none_is_no_scanner(browser):
    save(browser, upload(browser, SETTINGS), name="Ours", **{"static_checks-0-name": "none"})
    assert state(Deployment.objects.get(), "static-analysis") == "uncovered"


def test_a_missing_name_keeps_the_files(browser):
    page = save(browser, upload(browser, SETTINGS))
    assert "This field is required" in page.text
    assert as_sent(page, "register")["file_text"] == [SETTINGS]


@pytest.mark.parametrize(
    ("content", "limit"),
    [(b" " * (2 * 2**20 + 1), "2 MiB"), (b'{"a":' * 65 + b"1" + b"}" * 65, "64 levels")],
    ids=["size", "depth"],
)
def test_a_file_past_a_limit_is_refused_by_name_and_the_others_stay(browser, content, limit):
    page = upload(browser, content, ".mcp.json", **as_sent(upload(browser, SETTINGS), "register"))
    assert limit in page.context["file_errors"][0]
    assert as_sent(page, "register")["file_path"] == ["settings.json"]


def test_too_many_files_are_refused_by_name(browser):
    page = browser.post("/register/", {"upload": [SimpleUploadedFile(f"{n}.json", b"{}") for n in range(201)]})
    assert page.status_code == 413
    assert "200 files" in page.text


def test_the_page_states_the_limits_that_hold(browser, monkeypatch):
    monkeypatch.setattr("audits.web.forms.files.MAX_FILES", 7)
    monkeypatch.setattr("audits.web.forms.files.MAX_UPLOAD_BYTES", 3 * 2**20)
    assert "Up to 7 files and 3 MiB." in browser.get("/register/").text


def test_a_dev_container_raises_the_question_of_where_it_runs(browser):
    page = upload(browser, '{"image": "images.example.com/dev:1"}', "devcontainer.json")
    question, known = page.context["first_questions"][0]
    assert (question.spec.path, known.known) == ("sandbox.runs_in", False)


def test_a_form_alone_tells_unknown_from_none(browser):
    answers = {
        "tool_servers-none": "on",
        "assurances.has_threat_model": "no",
        "egress.allowed_domains": " a.example\r\n\r\nb.example",
    }
    save(browser, browser.get("/register/?form"), name="In house", **answers)
    boundary = Deployment.objects.get().current_revision().boundary
    assert (boundary.tool_servers, boundary.mounts) == ([], None)
    assert (boundary.assurances.threat_model, boundary.assurances.escape_tests) == ("", None)
    assert boundary.egress.allowed_domains == ["a.example", "b.example"]


@pytest.mark.parametrize(
    "answers", [{"static_checks-none": "on", "static_checks-0-name": "A"}, {"mounts-0-path": "/work"}]
)
def test_an_answer_that_cannot_be_used_is_marked_and_kept(browser, answers):
    page = save(browser, browser.get("/register/?form"), name="In house", **answers)
    assert "errorlist" in page.text
    assert all(as_sent(page, "register")[name] == [value] for name, value in answers.items())


def test_saving_an_untouched_edit_changes_nothing(browser, register):
    answers = Boundary(
        agent={"version": "2.1.300"},
        sandbox={"disposable": False, "excluded_commands": []},
        policy={"rules": [{"decision": "deny", "pattern": "Bash(scp *)", "rank": 4.1}]},
        runtime_logs={"local_retention_days": 0},
        assurances={"threat_model": "", "escape_tests": "❌", "has_policy_tests": True},
        credentials={"hidden": []},
        declared_controls=[{"kind": "egress-proxy", "name": "Proxy"}],
    )
    url = register({"env": {"A_TOKEN": SECRET}}, answers=answers).get_absolute_url() + "edit/"
    assert save(browser, browser.get(url), url).status_code == 302
    assert Deployment.objects.get().revision_number == 1


def test_an_edit_does_not_silently_overwrite_a_newer_one(browser, register):
    url = register().get_absolute_url() + "edit/"
    opened = browser.get(url)
    register({})
    warned = save(browser, opened, url)
    assert "Revision 2: Files uploaded" in warned.text
    assert save(browser, warned, url).status_code == 302


def test_a_name_that_is_taken_gets_its_own_slug_and_a_slug_that_is_taken_is_refused(browser, deployment):
    copy = browser.get("/register/?copy=payments/checkout")
    assert "already has a deployment" in save(browser, copy, slug="checkout").text
    assert save(browser, copy, name="Checkout").url.endswith("/checkout-2/")
    assert Deployment.objects.last().current_revision().digests == deployment.current_revision().digests


def test_an_engineer_who_lowers_the_tier_keeps_their_input(browser, deployment):
    url = deployment.get_absolute_url() + "edit/"
    page = save(browser, browser.get(url), url, tier="low", name="Renamed")
    assert "Only a security reviewer can lower" in page.text
    assert as_sent(page, "register")["name"] == ["Renamed"]


@pytest.mark.parametrize("template", STARTERS)
def test_a_template_is_read_whole_and_has_no_grave_finding(browser, template):
    page = browser.get(f"/register/?template={template}")
    assert [(report.status, report.notes) for report in page.context["reports"]] == [("read", ())] * len(
        page.context["reports"]
    )
    assert [one.rule for one in page.context["draft"].preview.findings if one.severity != "low"] == []


def test_two_files_chosen_together_with_one_name_are_both_kept(browser):
    texts = (SETTINGS, '{"permissions": {"deny": ["WebFetch"]}}')
    page = browser.post("/register/", {"upload": [SimpleUploadedFile("settings.json", one.encode()) for one in texts]})
    assert len(as_sent(page, "register")["file_text"]) == 2
    assert "Give each its own path" in page.text


def test_a_file_that_was_given_a_home_path_is_not_replaced_by_the_projects(browser):
    first = as_sent(upload(browser, SETTINGS), "register") | {"file_path": "~/.claude/settings.json"}
    page = upload(browser, '{"permissions": {"deny": ["WebFetch"]}}', **first)
    assert as_sent(page, "register")["file_path"] == ["settings.json", "~/.claude/settings.json"]


def test_in_an_edit_a_file_replaces_the_one_of_its_name(browser, deployment):
    url = deployment.get_absolute_url() + "edit/"
    new = {"upload": SimpleUploadedFile("settings.json", b'{"sandbox": {"enabled": false}}')}
    page = save(browser, browser.get(url), url, **new)
    assert all(words in page.text for words in ("replaces .claude/settings.json", "Not saved yet"))
    save(browser, page, url)
    assert state(deployment, "isolation") == "uncovered"


def test_a_slip_in_a_path_does_not_lose_the_text(browser):
    page = save(browser, upload(browser, SETTINGS), name="A", file_path="")
    assert "has no name" in page.text
    assert as_sent(page, "register")["file_text"] == [SETTINGS]


def test_files_of_several_agents_offer_a_button_for_each(browser):
    page = upload(browser, SETTINGS, paste_path=".codex/config.toml", paste_text='sandbox_mode = "read-only"')
    assert '<button name="choose_agent" value="codex">Codex</button>' in page.text
    assert "What they say" not in page.text
    assert "Say which one this is" in save(browser, page, name="Undecided").text
    page = browser.post("/register/", as_sent(page, "register") | {"choose_agent": "codex"})
    assert "What they say: Codex" in page.text
    assert not Deployment.objects.exists()
    save(browser, page, name="Chosen")
    assert Deployment.objects.get().agent == "codex"


def test_each_error_is_named_and_linked_in_one_notice(browser):
    wrong = {"name": "", "static_checks-0-name": "", "static_checks-0-blocking": "yes"}
    wrong |= {"assurances.threat_model": "none", "assurances.has_threat_model": "yes"}
    page = save(browser, upload(browser, SETTINGS), **wrong).text
    [notice] = re.findall(r'role="alert">(.*?)</p>', page)
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', notice)
    assert [name for _, name in links] == ["Name", "Code scanners (Scanner)", "Threat model"]
    assert all(f'id="{target}"' in page for target, _ in links)
    assert not Deployment.objects.exists()


def test_words_without_a_yes_are_shown_and_then_confirmed_on_the_edit_page(browser):
    url = save(browser, upload(browser, SETTINGS), name="A", **{"assurances.escape_tests": "Nightly suite"}).url
    page = browser.get(url).text
    assert ("1 answer needs a yes or no" in page, "Nightly suite" in page) == (True, True)
    assert state(Deployment.objects.get(), "escape-benchmarks") == "unknown"
    form = browser.get(f"{url}edit/")
    assert [one.spec.path for one in form.context["questions"].to_confirm()] == ["assurances.escape_tests"]
    save(browser, form, f"{url}edit/", **{"assurances.has_escape_tests": "yes"})
    assert state(Deployment.objects.get(), "escape-benchmarks") == "declared"
    assert "needs a yes or no" not in browser.get(url).text
