from audits.models import Deployment, Repository, Source
from tests.support.rights.roles import ADMIN, NOBODY, OVERSEERS, READERS, REVIEWERS, TEAM_WRITERS

RIGHTS = {
    **dict.fromkeys(["sources", "api:sources"], (OVERSEERS, NOBODY)),
    **dict.fromkeys(["add_source", "edit_source"], (ADMIN, ADMIN)),
    **dict.fromkeys(["change_source", "api:source_sync"], (NOBODY, ADMIN)),
    **dict.fromkeys(["repositories", "api:repositories", "api:pushes"], (READERS, NOBODY)),
    **dict.fromkeys(["unowned", "gone"], (READERS, REVIEWERS)),
    "api:source": (OVERSEERS, ADMIN),
    "api:deployment_gone": (NOBODY, TEAM_WRITERS),
}
API_WRITES = {
    "api:source": ("put", {"interval_minutes": 30}),
    "api:source_sync": ("post", {}),
    "api:deployment_gone": ("post", {}),
}


def populate(org, rows, word):
    source = Source.objects.create(name="acme", urls=["file:///nowhere"], default_team=org.team)
    repository = Repository.objects.create(source=source, name=word, team=org.team, status="failed", error=word)
    Deployment.objects.filter(team=org.team).update(repository=repository, pushed_from="example.com/acme/shop")
    return {name: {"source": "acme"} for name in ("edit_source", "change_source", "api:source", "api:source_sync")}
