"""What the measurements do inside the server's database."""

from audits.agents.registry import DRIVABLE_AGENTS
from audits.models import Deployment
from audits.pipeline.actors import COMMAND_LINE
from audits.pipeline.queue import current_assessment
from audits.queries.catalog import current_catalog
from audits.queries.probe_advice import probe_advice
from governance.accounts.actions.tokens import issue_token, trust_token
from governance.accounts.models import User


def trusted_token() -> str:
    token, secret = issue_token(user=User.objects.get(username="admin"), name="Benchmark", by=COMMAND_LINE)
    trust_token(token=token, trusted=True, by=COMMAND_LINE)
    return secret


def cells() -> list[dict[str, str]]:
    """Each composition that applies to an agent with a driver, and what its page gives as the obstacle to a test."""
    found = []
    for one in Deployment.objects.filter(agent__in=DRIVABLE_AGENTS):
        results = current_assessment(one).compositions
        for name, advice in probe_advice(one, results, current_catalog()).items():
            where = {"agent": one.agent, "deployment": one.slug, "setup": one.posture.setup, "composition": name}
            found.append(where | {"state": results[name].state, "why": advice.obstacle})
    return found
