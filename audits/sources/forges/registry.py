"""Gives the forge of a source's kind."""

from audits.sources.forges.addresses import Addresses
from audits.sources.forges.base import Forge
from audits.sources.types import Connection


def connect(connection: Connection) -> Forge:
    return {"git": Addresses}[connection.kind](connection)
