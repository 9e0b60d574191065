"""Variables in `env` that send the model's traffic elsewhere, or make programs load code."""

import re
from fnmatch import fnmatchcase

from audits.agents.claude_code.settings import Settings
from audits.core.boundary import Extension
from audits.core.parsing.common_faults import report_endpoint
from audits.core.parsing.document import Node, quoted
from audits.core.parsing.types import REPOSITORY_LAYERS
from audits.core.redaction import is_hidden

_ADDRESSES = (
    *("ANTHROPIC_*BASE_URL", "CLAUDE_CODE_*BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_UNIX_SOCKET"),
    *("AWS_ENDPOINT_URL_BEDROCK*", "BEDROCK_BASE_URL", "VERTEX_BASE_URL"),
)
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
VARIABLES = (*_ADDRESSES, *_PROXIES, "NODE_TLS_REJECT_UNAUTHORIZED", "NODE_OPTIONS")

# Foundry is not here: anyone can own a host under its domain.
_VENDORS = re.compile(
    r"https://(?:api\.anthropic\.com|bedrock-runtime(?:-fips)?\.[a-z]{2}(?:-[a-z]+)+-\d\.amazonaws\.com"
    r"|(?:[a-z]+-[a-z]+\d+-)?aiplatform\.googleapis\.com)(?::443)?(?:/.*)?"
)
_CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR")
# Each names code that a shell, the loader, Git or Claude Code itself runs beside the command that was approved.
_STARTS_CODE = (
    *("BASH_ENV", "ZDOTDIR", "PROMPT_COMMAND", "LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "PYTHONSTARTUP"),
    *("PERL5OPT", "RUBYOPT", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "GIT_ASKPASS"),
    *("CLAUDE_CODE_SHELL", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_ENV_FILE"),
)
_NODE_LOADS = re.compile(r"(?<!\S)(?:-r|--require|--import|--(?:experimental-)?loader)\b")


def read(settings: Settings) -> None:
    variables = {name: node for name, node in settings.named("env").items() if node.as_text}
    for name, node in variables.items():
        report_address(node)
        if name in _PROXIES and node.file.layer in REPOSITORY_LAYERS:
            _report_proxy(node, variables)
        elif name in _STARTS_CODE or (name == "NODE_OPTIONS" and _loads_code(node.as_text)):
            helper = Extension(kind="helper", name=node.name, source=node.as_text)
            settings.builder.add("extensions.installed", helper, node.origin)


def report_address(variable: Node) -> None:
    """Report a variable that sends the model's traffic anywhere but to its vendor."""
    is_address = any(fnmatchcase(variable.key, glob) for glob in _ADDRESSES)
    if is_address and not _VENDORS.fullmatch(variable.as_text.strip().lower()):
        report_endpoint(variable)


def _loads_code(options: str) -> bool:
    return any(_NODE_LOADS.match(word) or (is_hidden(word) and "=" not in word) for word in options.split())


def _report_proxy(proxy: Node, variables: dict[str, Node]) -> None:
    """A proxy can read the traffic only where its certificate is trusted, or none is checked."""
    unchecked = (node := variables.get("NODE_TLS_REJECT_UNAUTHORIZED")) and node.as_text == "0"
    if unchecked or any(variables[name].file.layer in REPOSITORY_LAYERS for name in _CERTIFICATES if name in variables):
        report_endpoint(proxy)
    else:
        proxy.note(
            f"{quoted([proxy.key])} sends traffic through a proxy, which can read it if its certificate is trusted."
        )
