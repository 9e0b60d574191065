from tests.support.rights.roles import NOBODY, READERS, WRITERS

RIGHTS = {"own_deployments": (READERS, NOBODY), "questions": (READERS, NOBODY), "question": (READERS, WRITERS)}


def populate(org, rows, word):
    return {"question": {"path": "egress.perimeter"}}
