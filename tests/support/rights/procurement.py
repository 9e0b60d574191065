from audits.actions.evaluations import evaluate
from audits.core.boundary import Boundary
from audits.models import Product
from audits.queries.baselines import all_baselines
from tests.support.rights.roles import ADMIN, NOBODY, OVERSEERS, REVIEWERS, SIGNED_IN, TEAM_READERS

_TEAM_OR_PROCUREMENT = TEAM_READERS | {"procurement"}
# The evaluation in these rows is the owner's.
_ITS_READERS = OVERSEERS | {"procurement", "owner"}

RIGHTS = {
    **dict.fromkeys(["compare", "questionnaire", "baselines"], (SIGNED_IN, NOBODY)),
    **dict.fromkeys(["api:teams", "api:products", "api:questionnaire", "api:baselines"], (SIGNED_IN, NOBODY)),
    **dict.fromkeys(["procurement", "api:evaluations"], (SIGNED_IN, SIGNED_IN - {"auditor"})),
    **dict.fromkeys(["product", "api:product", "api:verdict"], (_TEAM_OR_PROCUREMENT, NOBODY)),
    **dict.fromkeys(["evaluation_questionnaire", "api:evaluation"], (_ITS_READERS, NOBODY)),
    **dict.fromkeys(["add_baseline", "edit_baseline"], (REVIEWERS, REVIEWERS)),
    **dict.fromkeys(["api:revisions", "api:revision", "api:acceptance"], (TEAM_READERS, NOBODY)),
    "evaluation": (_ITS_READERS, _ITS_READERS - {"auditor"}),
    "api:evaluation_proposals": (NOBODY, _ITS_READERS - {"auditor"}),
    "api:baseline": (SIGNED_IN, REVIEWERS),
    "api:team": (_TEAM_OR_PROCUREMENT, ADMIN),
}
API_WRITES = {
    "api:evaluations": ("post", {"tier": "low", "answers": {"sandbox.enabled": "yes"}}),
    "api:evaluation_proposals": ("post", {"team": "payments", "slug": "candidate"}),
    "api:baseline": ("put", {"name": "Ours", "tier": "low", "categories": {"isolation": "partial"}}),
    "api:team": ("put", {"name": "Renamed"}),
}


def populate(org, rows, word):
    product = rows.deployment.product
    rows.evaluation, _ = evaluate(
        baseline=all_baselines()["default-high"],
        product=product,
        name=word,
        external_id=word,
        answers=Boundary(assurances={"threat_model": word}),
        notes={word: word},
        by=org.owner,
    )
    named = {name: {"product": Product.slug_for(product)} for name in ("product", "api:product")}
    return named | {name: {"baseline": "default-low"} for name in ("edit_baseline", "api:baseline")}
