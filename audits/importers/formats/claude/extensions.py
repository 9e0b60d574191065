"""The code that Claude Code runs besides tool calls: hooks, helper commands, plugins and skills."""

from audits.boundary import Extension, Rule
from audits.importers import credentials
from audits.importers.document import Node, listed
from audits.importers.formats import skills
from audits.importers.formats.claude import permissions
from audits.importers.formats.claude.hooks import read_hooks
from audits.importers.formats.claude.settings import ANYWHERE, MANAGED_ONLY, UNMANAGED, Scope, Settings
from audits.importers.hooks import add_hooks
from audits.regexes import lazy_regex

_HELPERS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper"),
    *("customHeadersHelper", "proxyAuthHelper", "processWrapper"),
    *("statusLine.command", "subagentStatusLine.command", "fileSuggestion.command"),
)
_SOURCE_KEYS = ("repo", "url", "package", "path", "hostPattern", "pathPattern")
_COMMIT = lazy_regex(r"[0-9a-f]{40}")
_GRANT = lazy_regex(r"[^\s,()\[\]\"']++(?:\((?>[^()]|\([^()]*+\))*+\))?")


def read(settings: Settings) -> None:
    settings.set("extensions.installed", [], None)
    _read_hooks(settings)
    for key in _HELPERS:
        if (node := settings.top(key)) and node.text:
            helper = Extension(kind="helper", name=key.removesuffix(".command"), source=node.text)
            settings.builder.add("extensions.installed", helper, node.origin)
    _read_plugins(settings)
    _read_admission(settings)


def plugins_only(settings: Settings, surface: str) -> Node | None:
    """The lock, if only plugins and managed settings may supply this kind of extension."""
    lock = settings.top("strictPluginOnlyCustomization", MANAGED_ONLY)
    return lock if lock and (lock.flag or surface in [node.text for node in lock.elements]) else None


def _read_hooks(settings: Settings) -> None:
    scope = ANYWHERE
    off = settings.switch("disableAllHooks")
    if lock := off or settings.switch("allowManagedHooksOnly", MANAGED_ONLY) or plugins_only(settings, "hooks"):
        # Only managed settings can switch off managed hooks.
        layers = (*UNMANAGED, "managed") if off and off.file.layer == "managed" else UNMANAGED
        scope = Scope(layers, f"`{lock.key}` switches these hooks off")
    blocks = settings.nodes("hooks")
    for block in blocks:
        if block.file.layer in scope.void_in and any(hook.gates for hook in read_hooks(block)):
            fix = "Remove `disableAllHooks`." if off else "Have the hooks added to the managed settings."
            settings.void(block, Scope(scope.void_in, scope.why, fix))
        elif block.file.layer in scope.void_in:
            settings.void(block, scope)
        else:
            hooks = list(read_hooks(block))
            add_hooks(settings.builder, hooks)
            for hook in hooks:
                for header in hook.node.get("headers").entries.values():
                    credentials.add_referenced(settings.builder, header, label=f"{hook.event} hook {header.key}")


def _source_name(source: Node) -> str:
    name = next((text for key in _SOURCE_KEYS if (text := source.get(key).text)), source.get("source").as_text)
    return f"{name}@{source.get('ref').text}" if source.get("ref").text else name


def _read_plugins(settings: Settings) -> None:
    marketplaces = settings.named("additionalMarketplaces") | settings.named("extraKnownMarketplaces")
    blocked = {_source_name(entry) for entry in settings.joined("blockedMarketplaces", MANAGED_ONLY)}
    for name, node in settings.named("enabledPlugins").items():
        if node.elements:
            node.note(f"Only `true` enables a plugin; a list of versions leaves {listed([name])} off.")
        if not node.flag or not name:
            continue
        marketplace = name.rpartition("@")[2]
        source = marketplaces[marketplace].get("source") if marketplace in marketplaces else None
        if source and _source_name(source) in blocked:
            node.note(f"{listed([name])} is not loaded: `blockedMarketplaces` lists its source.")
            continue
        # A branch or tag can move. A folder's content is whatever the repository holds.
        is_remote = source and source.get("source").text not in ("directory", "file", "settings")
        pinned = (
            any(_COMMIT.fullmatch(source.get(key).as_text) for key in ("ref", "sha")) if source and is_remote else None
        )
        plugin = Extension(
            kind="plugin", name=name, source=_source_name(source) if source else marketplace, pinned=pinned
        )
        settings.builder.add("extensions.installed", plugin, node.origin)


def _read_admission(settings: Settings) -> None:
    lists = settings.nodes("strictKnownMarketplaces", MANAGED_ONLY) + settings.nodes(
        "allowedMarketplaces", MANAGED_ONLY
    )
    entries = [entry for node in lists for entry in node.elements]
    if not lists or any(_source_name(entry) in (".*", "^.*$", ".+") for entry in entries):
        settings.set("extensions.admission", "any", next(iter(lists), None))
        return
    skills_locked = plugins_only(settings, "skills")
    if not skills_locked:
        lists[0].note("This limits plugins. Loose skills can still be added without `strictPluginOnlyCustomization`.")
    settings.set("extensions.admission", "none" if skills_locked and not entries else "allowlist", lists[0])
    settings.set("extensions.allowed_sources", [], lists[0])
    for entry in entries:
        if name := _source_name(entry):
            settings.builder.add("extensions.allowed_sources", name, entry.origin)


def read_skills(settings: Settings) -> None:
    lock, overrides = plugins_only(settings, "skills"), settings.named("skillOverrides")
    for file in settings.context.in_force(skills.SKILL):
        override = overrides.get(skills.name_of(file))
        if lock or (override and override.text == "off"):
            file.note(f"Claude Code does not load this skill: see `{lock.key if lock else 'skillOverrides'}`.")
            continue
        skills.add_skill(settings.builder, file)
        if grants := file.root.get("allowed-tools").strings:
            _add_grants(settings, grants)
        if hooks := file.root.get("hooks"):
            hooks.note("A skill's hooks run only while it is active, so they earn no credit.")


def _add_grants(settings: Settings, grants: list[Node]) -> None:
    first = grants[0]
    if permissions.rules_locked(settings):
        first.note("`allowManagedPermissionRulesOnly` makes Claude Code ignore `allowed-tools`.")
    elif first.file.root.get("disable-model-invocation").as_text == "true":
        first.note("These tools are granted only when a person starts the skill, so they are not among the rules.")
    else:
        settings.context.assume("The model can start a skill, so the skill's allowed-tools count as allow rules.")
        settings.set("policy.precedence", "strictest", None)
        for node in grants:
            for pattern in _GRANT.findall(node.as_text):
                settings.builder.add("policy.rules", Rule(decision="allow", pattern=pattern), node.origin)
