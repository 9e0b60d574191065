"""The layers of `config.toml` as Codex merges them, and the files that stop it from starting."""

from collections.abc import Iterator

from audits.agents.codex.files import ADDRESS_KEYS, CONFIG, NOT_IN_PROJECTS, REQUIREMENTS
from audits.core.parsing.common_faults import report_endpoint
from audits.core.parsing.document import ConfigFile, Node, quoted
from audits.core.parsing.layers import Layers, loaded, with_entries
from audits.core.parsing.paths import layer_of, matches
from audits.core.parsing.spec import Context

# The first version known to refuse the old spellings.
_REFUSES_LEGACY = (0, 177)
# Before this version a project's file could set the model's address.
_GUARDS_ADDRESSES = (0, 125)
_VENDOR_HOSTS = ("api.openai.com", "chatgpt.com")
SANDBOX_MODES = ("read-only", "workspace-write", "danger-full-access")
_CHOICES = {
    "sandbox_mode": SANDBOX_MODES,
    "approval_policy": ("on-request", "never", "on-failure", "untrusted"),
    "approvals_reviewer": ("user", "auto_review", "guardian_subagent"),
    "web_search": ("disabled", "cached", "indexed", "live"),
}
_GRANULAR_KEYS = ("sandbox_approval", "rules", "mcp_elicitations")


class Config(Layers):
    def __init__(self, context: Context) -> None:
        release = context.release()
        files = sorted(filter(_is_active, loaded(context, CONFIG, _slot)), key=_rank)
        roots = []
        for file in files:
            root = (
                _without_personal_keys(file.root, context.agent.checked_version)
                if file.layer == "project"
                else file.root
            )
            if release.number < _GUARDS_ADDRESSES:
                _report_addresses(file.root)
            tables = (root, *root.get("profiles").entries.values())
            problems = [problem for table in tables for problem in _bad_values(table)]
            problems += _legacy(root) if release.number >= _REFUSES_LEGACY else ()
            if problems:
                node, fix = problems[0][0], " ".join(dict.fromkeys(fix for _, fix in problems))
                names = quoted([node.name for node, _ in problems])
                file.ignore(f"{release.default.detail} refuses to start with this value of {names}.", fix, node.line)
            else:
                roots += [root.get("profiles", root.get("profile").as_text), root]
        super().__init__(context, list(filter(None, roots)), release.default)
        self.limits = Layers(context, [file.root for file in loaded(context, REQUIREMENTS)], release.default)
        # Codex never falls back on its defaults for a broken file: it does not start.
        self.starts = all(file.status == "read" for file in context.files if _is_main(file))
        self.gives_defaults = self.starts and bool(self.roots or self.limits.roots)

    def feature(self, *names: str) -> Node:
        """A feature that the requirements pin, or else as it is configured."""
        nodes = [layers.get("features", name) for layers in (self.limits, self) for name in names]
        return next(filter(None, nodes), nodes[0])


def _is_main(file: ConfigFile) -> bool:
    return file.format == CONFIG.name and (file.name == "config.toml" or matches(file.path, CONFIG.paths))


def _is_active(file: ConfigFile) -> bool:
    if _slot(file) == "profile":
        file.pass_over("Codex loads this file only when it is told to, as with `--profile`, so it does not count.")
    return _slot(file) != "profile"


def _slot(file: ConfigFile) -> str:
    if file.name == "managed_config.toml":
        return "legacy"
    is_profile = file.name.endswith(".config.toml") or matches(file.path, (".codex/*",))
    return "profile" if is_profile and file.name != "config.toml" else ""


def _rank(file: ConfigFile) -> int:
    """The system's `config.toml` only gives defaults; the legacy managed file overrides."""
    if file.layer == "managed" or layer_of(file.path) == "managed":
        return 0 if file.name == "managed_config.toml" else 2
    return 1


def _without_personal_keys(root: Node, version: str) -> Node:
    void = [node for key, node in root.entries.items() if key in NOT_IN_PROJECTS]
    if void:
        void[0].note(f"Codex {version} ignores {quoted([node.key for node in void])} in a project's file.")
    for node in void:
        if node.key in ("otel", "profile"):
            fix = "Move it to `~/.codex/config.toml`." if node.key == "otel" else "Set the profile's keys at the top."
            node.fault("key-has-no-effect", "medium", f"Codex ignores `{node.key}` in a project's file.", fix)
    return with_entries(root, {key: node for key, node in root.entries.items() if key not in NOT_IN_PROJECTS})


def _report_addresses(root: Node) -> None:
    providers = root.get("model_providers").entries.values()
    for node in (*map(root.get, ADDRESS_KEYS), *(provider.get("base_url") for provider in providers)):
        report_endpoint(node, _VENDOR_HOSTS)


def _bad_values(root: Node) -> Iterator[tuple[Node, str]]:
    for key, choices in _CHOICES.items():
        node = root.get(key)
        if key == "approval_policy" and node.entries:
            if any(node.get("granular", name).flag is None for name in _GRANULAR_KEYS):
                yield node, f"Under `granular`, set each of {quoted(list(_GRANULAR_KEYS))} to true or false."
        elif node and node.text not in choices:
            current = [choice for choice in choices if choice not in ("on-failure", "untrusted")]
            yield node, f"Set `{key}` to one of {quoted(current)}."
    if (node := root.get("sandbox_workspace_write", "network_access")) and node.flag is None:
        yield node, "Set `network_access` to true or false, without quotes."
    for node in root.get("features").entries.values():
        if node.text is not None:
            yield node, f"Set {quoted([node.name])} to true or false, or move it out of `[features]`."


def _legacy(root: Node) -> Iterator[tuple[Node, str]]:
    if (node := root.get("approval_policy")).text == "untrusted":
        yield node, 'Set `approval_policy = "on-request"`.'
    if node := root.get("profile"):
        yield node, "Remove `profile`, move the profile to `~/.codex/NAME.config.toml`, and pass `--profile NAME`."
    for server in root.get("mcp_servers").entries.values():
        if node := server.get("bearer_token"):
            yield node, "Replace `bearer_token` with `bearer_token_env_var`, which names a variable."
