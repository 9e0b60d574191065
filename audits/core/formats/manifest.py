"""`execmap.yaml`, in which a team keeps what no agent's file can say. Its facts are a person's answers."""

from difflib import get_close_matches
from functools import partial
from typing import Any

from pydantic import ValidationError

from audits.core.agent_spec import Agents
from audits.core.boundary import Boundary, BoundaryBuilder, Origin
from audits.core.boundary.answers import apply_answers
from audits.core.boundary.confirmation import counted
from audits.core.boundary.facts import SECTIONS, FactSpec, fact_specs, item_specs, known_facts
from audits.core.boundary.words import is_blank
from audits.core.catalog import TIERS, load_catalog
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.spec import Context, Format, Importer

_DETAILS = {
    "team": "The slug of the team that owns the deployment.",
    "slug": "The deployment's slug within the team.",
    "name": "The deployment's name.",
    "tier": "The risk tier.",
    "environment": "Where it runs, such as ci or workstation.",
    "product": "The vendor's product.",
    "external_id": "Its id in another inventory.",
}
_HEAD = _DETAILS | {
    "agent": "The agent that this describes. Without it, the facts join every agent that the other files configure.",
    "version": "The agent's version, which decides its defaults.",
    "model": "The model that the agent uses.",
}
_FACETS = tuple(section for section in SECTIONS if section != "agent")
_MOST_NOTED = 20


def _choices(agents: Agents) -> dict[str, tuple[str, ...]]:
    return {"tier": TIERS, "agent": tuple(agents)}


def json_schema(agents: Agents) -> dict[str, Any]:
    choices = _choices(agents)
    boundary = Boundary.model_json_schema()
    facets = {name: boundary["properties"][name] for name in _FACETS}
    definitions = {
        name: d
        for name, d in boundary["$defs"].items()
        if name not in ("Agent", "Origin", "Conflict", "Fault", "Unconfirmed")
    }
    head = {
        key: {"description": text}
        | ({"enum": list(choices[key])} if key in choices else {"type": ["string", "number"]})
        for key, text in _HEAD.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "execmap.yaml",
        "type": "object",
        "additionalProperties": False,
        "properties": head | {"boundary": {"type": "object", "additionalProperties": False, "properties": facets}},
        "$defs": definitions,
    }


def _refuse_unknown_keys(node: Node, known: list[str]) -> None:
    for key, child in node.entries.items():
        if key not in known and key != "$schema":
            close = get_close_matches(key[:80], known, n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"use one of {quoted(known, most=20)}"
            if not node.path and key in _FACETS:
                advice = "put it under `boundary`"
            raise node.file.broken(f"{quoted([child.name])} is not a key of the manifest; {advice}", child.line)


def _check(agents: Agents, file: ConfigFile) -> None:
    root, choices = file.root, _choices(agents)
    _refuse_unknown_keys(root, [*_HEAD, "boundary"])
    for key in _HEAD:
        node = root.get(key)
        if node.plain() is not None and (
            node.entries or node.elements or node.as_text not in choices.get(key, [node.as_text])
        ):
            wanted = f"one of {', '.join(choices[key])}" if key in choices else "text"
            raise file.broken(f"`{key}` must be {wanted}", node.line)
    file.agents = tuple(agent for agent in agents if agent == root.get("agent").text)
    for one in counted(_attributed(file)).unconfirmed[:_MOST_NOTED]:
        file.note(f"{quoted([one.words])} counts as unknown. {one.fix}", one.origin.line)
    _note_unknown_kinds(root.get("boundary", "declared_controls"))
    file.details = {key: text for key in _DETAILS if (text := root.get(key).as_text)}
    file.agent_version = root.get("version") if root.get("version").as_text else None


def _note_unknown_kinds(controls: Node) -> None:
    """They are kept, since a server's catalog can have kinds of its own."""
    kinds = load_catalog().kinds
    unknown = [node for control in controls.elements if (node := control.get("kind")).as_text not in kinds]
    for node in unknown[:_MOST_NOTED]:
        close = get_close_matches(node.as_text[:80].lower(), kinds, n=1)
        node.note(
            f"Not understood: {quoted([node.as_text])} is not a built-in control kind, and earns no credit unless "
            "your server's catalog adds it. "
            + (f"Did you mean `{close[0]}`?" if close else "The Crosswalk page lists the kinds.")
        )
    if rest := unknown[_MOST_NOTED:]:
        rest[0].note(f"Not understood either: {quoted([node.as_text for node in rest])}.")


def _value(node: Node, spec: FactSpec) -> Any:
    """YAML guesses types; the fact knows its own."""
    if spec.item_type and node.elements:
        specs = item_specs(spec.item_type)
        for element in node.elements:
            _refuse_unknown_keys(element, list(specs))
        return [{k: _value(v, specs[k]) for k, v in item.entries.items()} or item.plain() for item in node.elements]
    if spec.shape == "text" and node.flag is False:
        return ""
    if spec.none_label and node.flag:
        return "yes"
    if spec.shape == "bool" and node.text and is_blank(node.text):
        return None
    return node.as_text if spec.shape == "text" and node.as_text and node.flag is None else node.plain()


def _answers(file: ConfigFile) -> Boundary:
    facts, specs = file.root.get("boundary"), fact_specs()
    if facts.plain() is not None and not isinstance(facts.value, dict):
        raise file.broken("`boundary` must hold facets by name", facts.line)
    _refuse_unknown_keys(facts, list(_FACETS))
    data: dict[str, Any] = {"agent": {"model": file.root.get("model").as_text or None}}
    for name, facet in facts.entries.items():
        if name in specs or not facet.entries:
            data[name] = _value(facet, specs[name]) if name in specs else facet.plain()
        else:
            _refuse_unknown_keys(facet, [path.partition(".")[2] for path in specs if path.startswith(f"{name}.")])
            data[name] = {key: _value(node, specs[f"{name}.{key}"]) for key, node in facet.entries.items()}
    try:
        return Boundary.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(key) for key in problem["loc"] if isinstance(key, str))
        cause = "it must hold keys and values" if problem["type"] == "model_type" else problem["msg"]
        raise file.broken(
            f"`boundary.{place}`: {cause[:1].lower()}{cause[1:]}", _at(facts, problem["loc"]).line
        ) from None


def _at(node: Node, keys: tuple[str | int, ...]) -> Node:
    for key in keys:
        node = node.elements[key] if isinstance(key, int) and key < len(node.elements) else node.get(str(key))
    return node


def _said(node: Node) -> Origin:
    return Origin(kind="person", file=node.file.path, line=node.line, detail=node.file.source.inherited_from)


def _attributed(file: ConfigFile) -> Boundary:
    """The manifest's answers, each with its line."""
    answers = BoundaryBuilder("other")
    for path, value in known_facts(_answers(file)).items():
        node = file.root.get("model") if path == "agent.model" else file.root.get("boundary", *path.split("."))
        answers.set(path, [] if isinstance(value, list) else value, _said(node))
        for item, element in zip(value if isinstance(value, list) else (), node.elements, strict=False):
            apart = item if isinstance(item, str) else answers.named_apart(path, item, _said(element))
            if apart != item:
                element.note(f"{quoted([item.key])} is listed twice, and both count. Give each its own name.")
            # A mount's path is no label, and a second one differs only in where it is seen.
            answers.add(path, item if path == "mounts" else apart, _said(element))
    return answers.build()


def _read(context: Context) -> None:
    # The weakest first, so that what the nearest manifest says is settled last.
    for file in reversed(context.in_force(MANIFEST)):
        context.builder = BoundaryBuilder.starting_from(apply_answers(context.builder.build(), _attributed(file)))


MANIFEST = Format(
    name="manifest",
    syntax="yaml",
    paths=("execmap.yaml", "execmap.yml", ".execmap.yaml", ".execmap.yml"),
    usual_paths={"execmap.yaml": "execmap manifest"},
    recognise=lambda file: (
        2 * bool(file.root.get("boundary").entries or (file.root.get("team") and file.root.get("tier")))
    ),
    layer=lambda file: None,
    may_be_empty=False,
    in_subfolders=("*",),
)


def importer(agents: Agents) -> Importer:
    return Importer(formats=(MANIFEST._replace(check=partial(_check, agents)),), read=_read)
