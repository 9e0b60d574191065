from audits.core.boundary import BoundaryBuilder, Origin

SECRET = "ghp_" + "q8Zr4Lm9Xw2VbT7cK1pD" + "x" * 16


def test_the_box_gives_the_decision_and_the_deciding_rule(org, deployment, as_user):
    browser, url = as_user(org.auditor), f"{deployment.get_absolute_url()}explain/"
    assert url in browser.get(deployment.get_absolute_url()).text
    page = browser.post(url, {"command": "true && curl a"})
    assert all(words in page.text for words in ("It is refused", "Bash(curl:*)", ".claude/settings.json:"))
    answer = browser.post(url, {"command": f"wget --header 'Authorization: token {SECRET}' a"}).context["answer"]
    assert (answer.decision, answer.contained) == ("ask", True)
    assert SECRET not in answer.reason


def test_auto_mode_and_the_sandboxs_exits_are_said(org, register, as_user):
    deployment = register({"permissions": {"allow": ["Bash(npm run *)"]}, "sandbox": {"enabled": True}})
    page = as_user(org.auditor).post(f"{deployment.get_absolute_url()}explain/", {"command": "make test; npm run a"})
    for words in ("A model decides", "no guarantee", "Bash(npm run *)", "may be run again outside it"):
        assert words in page.text
    assert "Deciding rule" not in page.text


def test_a_version_newer_than_the_checked_one_is_said(org, register, as_user):
    answers = BoundaryBuilder("claude-code")
    answers.set("agent.version", "9.0.0", Origin(kind="person"))
    browser, url = as_user(org.auditor), register(answers=answers.build()).get_absolute_url()
    for page in (browser.get(url), browser.post(f"{url}explain/", {"command": "ls"})):
        assert "Version 9.0.0 is newer than Claude Code" in page.text
