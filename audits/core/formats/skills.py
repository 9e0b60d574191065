"""Skills: the front matter of SKILL.md. The instructions below it are not configuration."""

from functools import partial

from audits.core.agent_spec import Agents
from audits.core.boundary import AgentName, BoundaryBuilder, Extension
from audits.core.parsing.document import ConfigFile
from audits.core.parsing.paths import matches
from audits.core.parsing.spec import Context, Format, Importer
from audits.core.parsing.syntax import front_matter
from audits.core.parsing.types import SourceFile

_OVERFLOW = "execmap-more-skills.list"


def _owner(agents: Agents, path: str) -> AgentName | None:
    owners = (name for name, agent in agents.items() if agent.folder and matches(path, (f"{agent.folder}/**/*.md",)))
    return next(owners, None)


def _check_owned(agents: Agents, file: ConfigFile) -> None:
    file.agents = tuple(filter(None, [_owner(agents, file.path)]))


def _check_list(file: ConfigFile) -> None:
    file.note("There are more skills, commands and subagents than one upload holds. These are known by name only.")
    file.assumptions.append(f"The files that {_OVERFLOW} names grant nothing more. Those that grant were read first.")


def only_front_matter(text: str) -> str:
    block = front_matter(text)
    return text[: block.end()] if block else ""


# `importer` adds the paths, which depend on the agents.
SKILL = Format(
    name="skill", syntax="front_matter", makes_deployment=lambda file: bool(file.agents), keep=only_front_matter
)
LOOSE_SKILL = Format(
    name="shared-skill",
    syntax="front_matter",
    shared=True,
    paths=("SKILL.md", ".agents/skills/**/SKILL.md"),
    keep=only_front_matter,
    in_subfolders=(".agents/skills/**/SKILL.md",),
)
SKILL_LIST = Format(
    name="skill-list",
    syntax="text",
    paths=(_OVERFLOW,),
    check=_check_list,
    makes_deployment=lambda file: False,
    in_subfolders=("*",),
)


def list_file(left_out: list[SourceFile]) -> SourceFile:
    """One file that names the skills, commands and subagents for which an upload has no room."""
    return SourceFile(_OVERFLOW, "".join(f"{file.path}\n" for file in left_out))


def name_of(file: ConfigFile) -> str:
    return file.root.get("name").as_text or _folder_name(file.path)


def add_skill(builder: BoundaryBuilder, file: ConfigFile) -> None:
    builder.add("extensions.installed", Extension(kind="skill", name=name_of(file), source=file.path), file.root.origin)


def _folder_name(path: str) -> str:
    """A skill is named after its folder, a command or subagent after its file."""
    return path.removesuffix("/SKILL.md").rpartition("/")[2].removesuffix(".md") or path


def _read(agents: Agents, context: Context) -> None:
    builder = context.builder
    for file in context.in_force(SKILL, LOOSE_SKILL):
        if not context.agent.reads_own_skills or (file.format != SKILL.name and ".agents/" not in file.path):
            add_skill(builder, file)
    for file in context.in_force(SKILL_LIST):
        for line, path in enumerate(file.source.text.split("\n"), 1):
            if path and _owner(agents, path[:400]) in (None, builder.agent):
                origin = file.root.origin.model_copy(update={"line": line})
                builder.add(
                    "extensions.installed", Extension(kind="skill", name=_folder_name(path), source=path), origin
                )


def importer(agents: Agents) -> Importer:
    paths = [(agent, f"{agent.folder}/skill*/**/SKILL.md") for agent in agents.values() if agent.folder]
    first = paths[0][0]
    skill = SKILL._replace(
        paths=tuple(path for _, path in paths),
        usual_paths={f"{first.folder}/skills/NAME/SKILL.md": f"{first.label} skill"},
        check=partial(_check_owned, agents),
        in_subfolders=tuple(path for agent, path in paths if agent.skills_in_subfolders),
        in_parents=tuple(path.replace("skill*", "skills") for agent, path in paths if agent.skills_in_parents),
    )
    return Importer(formats=(skill, LOOSE_SKILL, SKILL_LIST), read=partial(_read, agents))
