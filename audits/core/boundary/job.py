"""What a workflow says of the CI job in which an agent runs. Only files give these facts, so nobody is asked."""

from typing import Literal

from audits.core.boundary.base import Frozen, Text, fact


class Job(Frozen):
    triggers: list[Text] | None = fact("Triggers")
    started_by: Literal["anyone", "insiders"] | None = fact(
        "Who can start it", choices={"anyone": "Anyone", "insiders": "Only people who were given access"}
    )
    gate: Text | None = fact("Outsiders are stopped by", none="Nothing")
    outside_text: list[Text] | None = fact("Outside text in its prompt or variables")
    outside_code: bool | None = fact("Checks out a stranger's code")
    permissions: list[Text] | None = fact("Token's permissions")
    oidc: bool | None = fact("Can get an OIDC token")
    runner: Literal["hosted", "self-hosted"] | None = fact(
        "Runner", choices={"self-hosted": "Self-hosted", "hosted": "Hosted by the forge"}
    )
    actions: list[Text] | None = fact("Actions")
    unresolved: list[Text] | None = fact("Could not be resolved")
