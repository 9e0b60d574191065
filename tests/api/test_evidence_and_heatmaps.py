import base64

from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

PASS = {
    "team": "payments",
    "deployment": "checkout",
    "subject_type": "composition",
    "result": "passed",
    "method": "probe",
    "summary": "https://ci.example.com/runs/1",
}
PASS["subject"] = "sandbox-vs-denylist-bypass"


def test_evidence_is_recorded_reviewed_and_reaches_the_heatmap(org, api, deployment):
    engineer, reviewer = api(org.owner), api(org.security)

    def states():
        seams = engineer.get("/api/v1/heatmaps/compositions/").json()["compositions"]
        return next(seam["states"] for seam in seams if seam["id"] == PASS["subject"])

    attachment = {"name": 'lo"g\r\n.html', "content": base64.b64encode(b"<script>").decode()}
    recorded = engineer.post("/api/v1/evidence/", PASS | {"attachments": [attachment]}).json()
    assert (recorded["review"], states()) == ("pending", {"never_tested": 1})
    assert len(reviewer.get("/api/v1/evidence/?review=pending").json()["results"]) == 1
    reviewer.put(f"/api/v1/evidence/{recorded['id']}/review/", {"accept": True})
    assert states() == {"passed": 1}
    assert reviewer.put(f"/api/v1/evidence/{recorded['id']}/sharing/", {"shared": True}).json()["shared"]
    download = engineer.get(f"/api/v1/attachments/{recorded['attachments'][0]['id']}/")
    assert (download.getvalue(), download["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert download["Content-Disposition"].startswith("attachment")


def test_evidence_on_what_the_deployment_lacks_is_refused(org, api, deployment):
    reply = api(org.owner).post("/api/v1/evidence/", PASS | {"subject": "sandbox-vs-tool-server"})
    assert reply.json()["errors"][0]["field"] == "subject"


def test_the_category_heatmap_is_by_team_or_by_deployment(org, api, register):
    register()
    register({}, slug="bare")
    client = api(org.auditor)
    [row] = client.get("/api/v1/heatmaps/categories/").json()["rows"]
    assert len(row["cells"]) == 17
    assert (row["cells"]["isolation"]["gaps"], row["cells"]["isolation"]["states"]) == (
        1,
        {"uncovered": 1, "declared": 1},
    )
    paged = client.get("/api/v1/heatmaps/categories/?by=deployment&limit=1").json()
    assert (paged["row_count"], len(paged["rows"])) == (2, 1)


def test_the_catalog_is_served_whole(org, api):
    catalog = api(org.procurement).get("/api/v1/catalog/").json()
    assert [len(catalog[part]) for part in ("categories", "compositions", "baselines")] == [17, 18, 4]


def test_the_openapi_description_is_valid_and_complete(db, client):
    GENERATOR_STATS.reset()
    schema = client.get("/api/v1/schema/").json()
    validate_schema(schema)
    assert not GENERATOR_STATS
    assert "put" in schema["paths"]["/api/v1/teams/{team}/deployments/{slug}/"]


def test_next_steps_are_those_of_the_callers_teams(org, api, deployment, record):
    record(deployment, result="failed")
    first = api(org.owner).get("/api/v1/next-steps/").json()["steps"][0]
    failure = deployment.findings.get(rule="test-failed")
    assert (first["subject"], first["deployments"], first["finding"]) == ("os-sandbox", 1, failure.pk)
    assert api(org.outsider).get("/api/v1/next-steps/").json() == {"outdated": 0, "steps": []}


def test_findings_are_filtered_by_each_status_that_the_page_has(org, api, register):
    active = register({}, slug="active")
    register({}, slug="proposed", lifecycle="proposed")
    client = api(org.owner)
    assert {one["deployment"] for one in client.get("/api/v1/findings/?status=todo").json()["results"]} == {active.slug}
    assert client.get("/api/v1/findings/?status=requested").json()["results"] == []
    assert client.get("/api/v1/exports/findings.csv?status=todo").status_code == 200
