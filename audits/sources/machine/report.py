"""All that a machine sends. The collector builds it, and the server checks it against the same models."""

import hashlib
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from audits.agents.registry import AGENTS
from audits.core.boundary.base import Frozen
from audits.core.parsing.decoding import without_flaws
from audits.core.parsing.limits import MAX_FILES, MAX_PATH_LENGTH
from audits.core.parsing.types import TOP, SourceFile

MOST_CHECKOUTS = 100
MACHINE_TOKEN = re.compile(r"execmap_machine_[\w-]{43}", re.ASCII)

SystemName = Literal["linux", "macos", "windows"]
_Path = Annotated[str, Field(min_length=1, max_length=MAX_PATH_LENGTH)]
_Paths = Annotated[list[_Path], Field(max_length=MAX_FILES)]
_Files = Annotated[dict[_Path, str], Field(max_length=MAX_FILES, description="Path to text, with values removed.")]
_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


def file_hash(text: str) -> str:
    """SHA-256 of the text. Encoding, line ends and outer white space are left out, since copying changes them."""
    return hashlib.sha256(without_flaws(SourceFile("", text))[0].text.strip().encode()).hexdigest()


def _known_agent(name: str) -> str:
    if name not in AGENTS:
        raise ValueError("this server does not know the agent")
    return name


class CheckoutReport(Frozen):
    """A folder in which the agent has settings that are not committed."""

    path: _Path
    folder: _Path = Field(TOP, description="Where the agent is started, within the checkout.")
    files: _Files = {}
    unread_files: _Paths = []


class AgentReport(Frozen):
    agent: Annotated[str, AfterValidator(_known_agent)]
    installs: dict[_Path, Annotated[str, Field(max_length=100)]] = Field(
        {}, max_length=MAX_FILES, description="Path to version, which is empty where nothing on disk says."
    )
    user_files: _Files = {}
    managed_files: _Files = {}
    managed_hashes: dict[_Path, _Hash] = Field({}, max_length=MAX_FILES, description="Of the whole files.")
    unread_files: _Paths = []
    checkouts: list[CheckoutReport] = Field([], max_length=MOST_CHECKOUTS)


class MachineReport(Frozen):
    name: str = Field(min_length=1, max_length=100)
    system: SystemName
    team: str = Field("", max_length=60, description="Read only when the machine enrols.")
    agents: list[AgentReport] = Field(max_length=20)
    unread_folders: _Paths = Field([], description="Nothing within these is taken to have gone.")
