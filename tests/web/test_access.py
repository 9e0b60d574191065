"""Walks every URL as every role."""

from contextlib import contextmanager
from itertools import chain

import pytest
from django.db import connection, transaction
from django.test import Client

from audits.models import Event
from tests.support.organization import everything_stored
from tests.support.query_watch import EmptyQuery
from tests.support.rights import API_WRITES, RIGHTS
from tests.support.rights.roles import ANYONE, TEAM_READERS, TEAM_WRITERS
from tests.support.site import populate, routes, text_of, urls


@pytest.fixture
def client_for(org, as_user, api):
    def client_for(who):
        page, token = (
            (Client(), Client()) if who == "anonymous" else (as_user(getattr(org, who)), api(getattr(org, who)))
        )
        return lambda name: token if name.startswith("api:") else page

    return client_for


def is_refused(response):
    sent_to_sign_in = response.status_code == 302 and response["Location"].startswith("/accounts/login/?next=")
    return sent_to_sign_in or response.status_code in (401, 403, 404, 405)


def test_every_url_has_its_rights_written_down():
    assert {name for name, _ in routes()} == set(RIGHTS)


@pytest.mark.slow
def test_each_role_reads_what_it_may_and_nothing_else(org, client_for):
    addresses = urls(populate(org))
    for who in sorted(ANYONE):
        client = client_for(who)
        responses = {name: client(name).get(url) for name, url in addresses.items()}
        allowed = {name for name, response in responses.items() if not is_refused(response)}
        assert allowed == {name for name, (read, _) in RIGHTS.items() if who in read}, who
        assert max(response.status_code for response in responses.values()) < 500, who


@contextmanager
def writes_rolled_back():
    """Yields a list of the statements that could have changed a row."""
    writes = []

    def note(execute, sql, *more):
        if not sql.startswith(("SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK")):
            writes.append(sql)
        return execute(sql, *more)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield writes
        transaction.set_rollback(True)


@pytest.mark.slow
def test_each_role_writes_what_it_may_and_each_write_is_logged(org, client_for):
    rows = populate(org)
    addresses, changed = urls(rows), set()
    del addresses["account_logout"], addresses["account_login"]
    for who in sorted(ANYONE):
        client = client_for(who)
        client("api:").get(addresses["api:catalog"])
        allowed, before, last_event = set(), everything_stored(), Event.objects.first()
        for name, url in addresses.items():
            method, body = API_WRITES.get(name, ("post", {}))
            with writes_rolled_back() as writes:
                response = getattr(client(name), method)(url, body(rows) if callable(body) else body)
                assert response.status_code < 500, (who, name)
                if not is_refused(response):
                    allowed.add(name)
                if writes and everything_stored() != before:
                    changed.add(name)
                    assert name in allowed, who
                    assert Event.objects.filter(pk__gt=last_event.pk, user=getattr(org, who)).exists(), (who, name)
        assert allowed == {name for name in addresses if who in RIGHTS[name][1]}, who
    assert "api:deployment" in changed


def test_another_teams_object_is_a_404(org, client_for):
    addresses, client = urls(populate(org)), client_for("outsider")
    of_the_team = [
        name for name, (read, _) in RIGHTS.items() if read in (TEAM_READERS, TEAM_WRITERS) and name != "register"
    ]
    assert {client(name).get(addresses[name]).status_code for name in of_the_team} == {404}


MARKER = "zqxmarker"
QUERIES = ["?rows=deployments", "?rows=teams", "?by=deployment", "?team=payments", "?q=zqx", "?show=shared"]
QUERIES += [
    "?copy=payments/checkout",
    "?form",
    "?finding=test-failed",
    "?deployment=checkout",
    "?state=partial",
    "?status=requested",
]


@pytest.fixture
def everything_served(settings):
    """Each URL alone, and with each query that could change its reply: one that it never reads cannot."""
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "tests.support.query_watch.watch_the_query"]

    def served_at(client, url):
        plain = client.get(url)
        yield url, text_of(plain)
        seen = plain.wsgi_request.GET
        for query in QUERIES:
            if not isinstance(seen, EmptyQuery) or seen.read_whole or query[1:].partition("=")[0] in seen.asked:
                yield url + query, text_of(client.get(url + query))

    def everything_served(client, addresses):
        pages = (served_at(client(name), url) for name, url in addresses.items() if name != "api:schema")
        return dict(chain.from_iterable(pages))

    return everything_served


def test_an_outsider_never_sees_another_teams_words(org, register, client_for, everything_served):
    rows = populate(org, MARKER)
    theirs = urls(rows)
    # The outsider's own deployment borrows evidence from the marked team.
    rows.deployment = register(team=org.other_team, slug="own")
    assert rows.deployment.borrowed_evidence.exists()
    own = {name: url for name, url in urls(rows).items() if url not in theirs.values()}
    client = client_for("outsider")
    served = everything_served(client, theirs) | everything_served(client, own)
    assert [url for url, text in served.items() if MARKER in text.lower()] == []
    assert {"/?rows=teams", "/register/?copy=payments/checkout", "/api/v1/findings/?team=payments"} < set(served)
    insider = client_for("teammate")
    assert all(MARKER in text_of(insider(name).get(theirs[name])) for name in ("overview", "api:deployments"))


def test_an_outsiders_totals_count_only_their_teams(org, register, client_for):
    register(team=org.other_team, slug="own")
    client, addresses = client_for("outsider"), ["/api/v1/heatmaps/categories/", "/api/v1/heatmaps/compositions/"]

    def totals():
        page = client("overview").get("/").context
        return (
            [client("api:").get(url).json() for url in addresses],
            page["headline"],
            page["steps"],
            page["composition_grid"],
        )

    before = totals()
    register({}, tier="critical")
    assert totals() == before


def test_procurement_sees_no_configuration(org, client_for, everything_served):
    rows = populate(org)
    served = everything_served(client_for("procurement"), urls(rows))
    assert [url for url, text in served.items() if "Write(plain)" in text or "settings.json:" in text] == []
    assert rows.deployment.name in served["/deployments/"]


def test_users_text_is_never_markup(org, client_for):
    addresses, client = urls(populate(org, "<x-tag>")), client_for("admin")
    pages = {name: client(name).get(url) for name, url in addresses.items()}
    html = {name: text_of(page) for name, page in pages.items() if page["Content-Type"].startswith("text/html")}
    assert [name for name, text in html.items() if "<x-tag>" in text] == []
    assert "&lt;x-tag&gt;" in html["deployment_boundary"]
