from tests.probes.samples import report_of
from tests.support.rights.roles import (
    ADMIN,
    ANYONE,
    NOBODY,
    OVERSEERS,
    READERS,
    REVIEWERS,
    SIGNED_IN,
    TEAM_READERS,
    TEAM_WRITERS,
    WRITERS,
)

RIGHTS = {
    **dict.fromkeys(["healthz", "readyz", "account_inactive", "api:schema", "api:docs"], (ANYONE, NOBODY)),
    **dict.fromkeys(["account_login", "account_logout"], (ANYONE, ANYONE)),
    **dict.fromkeys(
        ["overview", "deployments", "category", "compositions", "composition", "crosswalk"], (SIGNED_IN, NOBODY)
    ),
    **dict.fromkeys(["api:catalog", "api:deployments"], (SIGNED_IN, NOBODY)),
    **dict.fromkeys(["settings", "tokens", "password"], (SIGNED_IN, SIGNED_IN)),
    **dict.fromkeys(["api:category_heatmap", "api:composition_heatmap", "api:next_steps"], (READERS, NOBODY)),
    **dict.fromkeys(
        ["deployment", "deployment_compositions", "deployment_findings", "deployment_boundary"], (TEAM_READERS, NOBODY)
    ),
    "deployment_cell": (TEAM_READERS, NOBODY),
    **dict.fromkeys(["deployment_evidence", "deployment_history", "revision", "attachment"], (TEAM_READERS, NOBODY)),
    **dict.fromkeys(["api:evidence", "api:attachment"], (TEAM_READERS, NOBODY)),
    **dict.fromkeys(["edit_deployment", "record_evidence"], (TEAM_WRITERS, TEAM_WRITERS)),
    **dict.fromkeys(["add_kind", "add_ruling"], (REVIEWERS, REVIEWERS)),
    **dict.fromkeys(["layer_files", "answers", "shared_controls", "shared_control"], (OVERSEERS, REVIEWERS)),
    **dict.fromkeys(
        ["end_ruling", "share_evidence", "remove_override", "trust_token", "detach_layer_file"], (NOBODY, REVIEWERS)
    ),
    **dict.fromkeys(["api:evidence_review", "api:evidence_sharing"], (NOBODY, REVIEWERS)),
    **dict.fromkeys(["teams", "users"], (OVERSEERS, ADMIN)),
    **dict.fromkeys(["team", "user"], (ADMIN, ADMIN)),
    **dict.fromkeys(["api:findings", "api:events", "api:software"], (READERS, NOBODY)),
    **dict.fromkeys(["api:acceptances", "api:audits"], (READERS, TEAM_WRITERS)),
    **dict.fromkeys(["finding", "finding_cause", "deployment_audits"], (TEAM_READERS, TEAM_WRITERS)),
    **dict.fromkeys(["audit", "api:audit"], (TEAM_READERS, NOBODY)),
    **dict.fromkeys(["schedule", "advisories"], (OVERSEERS, REVIEWERS)),
    **dict.fromkeys(["advisory_refresh", "change_target", "redeliver_message"], (NOBODY, ADMIN)),
    **dict.fromkeys(["api:acceptance_decision", "api:finding_closure"], (NOBODY, REVIEWERS)),
    "notifications": (ADMIN, ADMIN),
    "findings": (READERS, WRITERS),
    **dict.fromkeys(["audits", "evidence_list"], (READERS, REVIEWERS)),
    "explain": (TEAM_READERS, TEAM_READERS),
    "kind": (SIGNED_IN, REVIEWERS),
    "start": (REVIEWERS, ADMIN),
    "register": (WRITERS, WRITERS),
    "evidence": (TEAM_READERS, REVIEWERS),
    "revoke_token": (NOBODY, REVIEWERS | {"owner"}),
    "log": (OVERSEERS, NOBODY),
    "api:deployment": (TEAM_READERS, TEAM_WRITERS),
    "api:probes": (TEAM_READERS, TEAM_WRITERS),
    "api:evidence_list": (READERS, TEAM_WRITERS),
}

_A_FAILURE = {"subject_type": "control", "subject": "os-sandbox", "result": "failed", "method": "probe"}
API_WRITES = {
    "api:deployment": ("put", {"name": "Renamed"}),
    "api:evidence_list": ("post", {"team": "payments", "deployment": "checkout", **_A_FAILURE}),
    "api:probes": ("post", lambda rows: report_of(rows.deployment)),
    "api:audits": ("post", {"team": "payments", "deployment": "checkout"}),
    "api:acceptances": (
        "post",
        lambda rows: {"finding": rows.finding.pk, "reason": "Soon.", "ends_at": rows.acceptance.ends_at},
    ),
    "api:acceptance_decision": ("put", {"approve": True}),
    "api:finding_closure": ("put", {"reason": "A VM took its place."}),
    "api:evidence_review": ("put", {"accept": True}),
    "api:evidence_sharing": ("put", {"shared": False}),
}
