import json
import re
import subprocess
from datetime import timedelta

from audits.actions.evidence import review_evidence, share_evidence
from audits.core.boundary import Boundary
from tests.exports.opening import pack
from tests.support.tools import needs


def evidence(client, audit):
    return json.loads(pack(client, audit)["evidence.json"])


@needs("sha256sum")
def test_sha256sum_accepts_the_pack_until_a_file_changes(org, deployment, record, api, tmp_path):
    names = ["../../up.txt", "a\\b\nc.txt", "same.log", "same.log", "CON", "résumé 日本.pdf", "...", "x" * 250]
    record(deployment, attachments=[(name, bytes([number, 255])) for number, name in enumerate(names)])
    files = pack(api(org.auditor), deployment.audits.first())
    attached = [path for path in files if path.startswith("attachments/")]
    assert [files[path] for path in attached] == [bytes([number, 255]) for number in range(len(names))]
    assert all(re.fullmatch(r"attachments/\d+-[\w.-]{1,80}", path, re.ASCII) for path in attached)
    for path, data in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(data)

    def check():
        return subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=tmp_path, capture_output=True, check=False)

    assert (check().returncode, check().stdout.count(b": OK")) == (0, len(files) - 1)
    (tmp_path / attached[0]).write_bytes(b"changed")
    assert check().returncode == 1


def test_a_pack_holds_nothing_later_than_its_audit(org, deployment, register, record, api):
    audit, client = deployment.audits.first(), api(org.auditor)
    before = pack(client, audit)
    record(deployment, attachments=[("later.txt", b"later")])
    register({"permissions": {"deny": ["Bash(wget:*)"]}})
    assert pack(client, audit) == before
    assert b"Bash(curl:*)" in before["files/1-claude-settings.json"]
    assert b"Bash(curl:*)" in before["boundary.json"]


def test_a_review_is_as_it_stood(org, deployment, record, api):
    row = record(deployment, by=org.owner)
    audits = [deployment.audits.first()]
    for accept, note in ((True, "Fine."), (False, "Second thoughts.")):
        review_evidence(evidence=row, accept=accept, note=note, by=org.security)
        audits.append(deployment.audits.first())
    reviews = [evidence(api(org.auditor), audit)["own"][0]["review"] for audit in audits]
    assert [(one["state"], one["by"], one["note"]) for one in reviews] == [
        ("pending", None, None),
        ("accepted", "security", None),
        ("rejected", "security", "Second thoughts."),
    ]


def test_a_reviewers_pass_stays_accepted_in_the_audit_before_its_rejection(org, deployment, record, api):
    row = record(deployment)
    audit = deployment.audits.first()
    review_evidence(evidence=row, accept=False, note="Wrong host.", by=org.admin)
    assert evidence(api(org.auditor), audit)["own"][0]["review"]["state"] == "accepted"


def test_shared_evidence_shows_only_its_result_and_dates(org, register, record, api):
    answers = {"agent": {"name": "claude-code", "version": "2.1.0"}}

    source = register(answers=Boundary(**answers))
    borrower = register(team=org.other_team, answers=Boundary(**answers))
    before = borrower.audits.first()
    row = record(source, summary="Private.", attachments=[("private.txt", b"Private.")])
    share_evidence(evidence=row, shared=True, by=org.security)
    during = borrower.audits.first()
    share_evidence(evidence=row, shared=False, by=org.security)
    client = api(org.outsider)
    [shared] = evidence(client, during)["shared"]
    assert set(shared) == {"id", "subject", "name", "result", "basis", "gathered_at", "expires_at"}
    assert not any(b"Private." in data for data in pack(client, during).values())
    assert evidence(client, before)["shared"] == []


def test_the_report_stands_alone_and_keeps_text_as_text(org, register, record, api):
    deployment = register(name="<x-tag>")
    record(deployment, summary="<x-tag>", attachments=[("<x-tag>", b"A log.")])
    page = pack(api(org.auditor), deployment.audits.first())["report.html"].decode()
    assert "&lt;x-tag&gt;" in page
    assert not re.search(r"<x-tag>|<script|\b(href|src)=|url\(", page)


def test_an_old_pack_keeps_the_states_of_its_day(org, clock, deployment, record, api):
    record(deployment)
    audit = deployment.audits.first()
    before = pack(api(org.auditor), audit)
    clock.shift(timedelta(days=91))
    assert pack(api(org.auditor), audit) == before


def test_a_failed_test_is_shown_beside_the_verdict(org, deployment, record, api):
    record(deployment, result="failed")
    assert b"1 failed" in pack(api(org.auditor), deployment.audits.first())["report.html"]
