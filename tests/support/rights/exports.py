from audits.exports.downloads import FILES
from tests.support.rights.roles import NOBODY, READERS, TEAM_READERS

RIGHTS = {
    **dict.fromkeys(["exports", "export_file", "framework_coverage", "team_report"], (READERS, NOBODY)),
    **dict.fromkeys(["board_report", "fleet_evidence_pack", "api:fleet_evidence_pack"], (READERS, NOBODY)),
    **{f"api:export_{file.replace('.', '_')}": (READERS, NOBODY) for file in FILES},
    **dict.fromkeys(["deployment_report", "audit_evidence_pack", "api:audit_evidence_pack"], (TEAM_READERS, NOBODY)),
}


def populate(org, rows, word):
    return {"export_file": {"file": "findings.csv"}}
