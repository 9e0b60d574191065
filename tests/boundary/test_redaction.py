import json
import string

import pytest
import tomli
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from audits.core.redaction import MARKER, has_marker, is_credential_name, redact

RANDOM = "f4Ke9ZtM" + "4xWb7Rn2"
WORDY = "fake-" + "hunter22"
CHOSEN = "Fake" + "2026!x07"
HEX = "fa4e" * 8
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)

# Each holds a secret at @@, which only its surroundings give away.
NAMED = [
    '{"env": {"API_TOKEN": "@@"}}',
    '{"apiKey":\n  "@@"}',
    '{"headers": {"Authorization": "Bearer @@"}}',
    '{"headers": {"X-Api-Key": "@@"}}',
    '{"args": ["--api-key", "@@"]}',
    '{"args": [\n"--token", // why\n"@@"]}',
    '{"args": ["--password=@@"]}',
    '{"args": ["-e", "DB_PASSWORD=@@"]}',
    '{"args": ["--header", "Authorization: Bearer @@"]}',
    '{"url": "https://example.com/mcp?api_key=@@&x=1"}',
    '{"url": "postgres:\\/\\/app:@@@db.example.com/app"}',
    '{"env": {"A_TOKEN": "${A_TOKEN:-@@}"}}',
    '{"env": {"A_TOKEN": "${OTHER:-@@}"}}',
    '{"remoteEnv": {"X": "${localEnv:A_TOKEN:@@}"}}',
    '{"env": {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer @@,a=b"}}',
    '{"allow": ["Bash(A_TOKEN=@@ make:*)"]}',
    '{"allow": ["Bash(export A_SECRET=\\"@@\\")"]}',
    '{"allow": ["Bash(PGPASSWORD=\'@@\' psql:*)"]}',
    '{"allow": ["Bash(curl -u me:@@ https://example.com)"]}',
    '{"allow": ["Bash(mysql -u root -p@@:*)"]}',
    '{"command": "curl -H \'Authorization: token @@\' example.com"}',
    '{"command": "curl -d \'{\\"password\\": \\"@@\\"}\' example.com"}',
    '{"name": "A_TOKEN", "value": "@@"}',
    '{\n// "A_TOKEN": "@@",\n}',
    "{/* password: @@ */}",
    '{"A_TOKEN": "@@',
    '{"A_TOKEN" "@@"}',
    '{"A_TOKEN": @@}',
    "{“A_TOKEN”: “@@”}",
    "bearer_token = '@@'",
    'env = { A_TOKEN = "@@" }',
    'secret = """\n@@\n"""',
    "environment:\n  DB_PASSWORD: @@ # why",
    "environment:\n  - DB_PASSWORD=@@",
    "command:\n  - --token\n  - @@",
    "password: |\n  @@\nnext: 1",
    "the password: @@",
    '{"command": "curl -u \\"me:@@\\" example.com"}',
    """{"allow": ["Bash(curl --user 'me:@@' example.com:*)"]}""",
    'prefix_rule(pattern=["curl", "-u", "me:@@"])',
    'prefix_rule(pattern=["mysql", "-p@@"])',
    '{"command": "echo @@ | docker login --password-stdin"}',
    '{"command": "echo @@ | gh auth login --with-token"}',
    '{"allow": ["Bash(vault login @@:*)"]}',
    '{"apiKeyHelper": "echo @@"}',
    '{"env": {"DATABASE": "app:@@@tcp(db:3306)/app"}}',
    '{"type": "promptString", "password": true, "default": "@@"}',
    '{"type": "promptString", "default": "@@", "password": true}',
    '{"DB_PASSWORD_PROD": "@@"}',
    '{"DB_PASSWORD_BILLING": "@@"}',
    '{"API_TOKEN_PAYMENTS": "@@"}',
    '{"DBPASS": "@@"}',
    '{"GRAFANAPASS": "@@"}',
    '{"NEO4J_AUTH": "@@"}',
    '{"CONN": "Server=x;Uid=sa;Pwd=@@;"}',
    *(
        json.dumps({"allow": [f"Bash({command})"]})
        for command in (
            "curl -su bob:@@",
            'curl -H "Accept: a/b; q=1" -u bob:@@',
            'sqlcmd -Q "select 1;" -P @@',
            "curl -fsSLubob:@@ example.com",
            'curl -u bob:"@@" example.com',
            "curl -H 'A: b' --proxy-user=bob:'@@'",
            'curl -H "Cookie: a=b; sid=@@; c=d" example.com',
            'curl -b "a=b; sid=@@"',
            "http -a bob:@@ example.com",
            "export SSHPASS=@@",
            "sshpass -p @@ ssh -p 2222 host",
            "REDISCLI_AUTH=@@ redis-cli",
            "redis-cli -a @@; ls",
            "gh secret set API_TOKEN --body @@",
            "sqlcmd -S host -P @@:*",
            "sqlcmd -P'@@'",
            "docker login -u bob -p @@",
            "ldapsearch -D x -w @@",
            "sqlplus scott/@@@db",
            "echo @@ | sudo -S ls",
            "keytool -storepass @@",
            "openssl enc -pass pass:@@",
        )
    ),
    '{"command": "sqlcmd", "args": [\n  "-P",\n  "@@"\n]}',
    "command:\n  - sqlcmd\n  - -P\n  - @@\n",
    "command: [redis-cli, -a, @@]\n",
    """curl -d '{"a": 1}' -u bob:@@""",
    "command: redis-server --requirepass @@",
    "DB_PASSWORD: &pw @@",
    "DB_PASSWORD: !!str &pw '@@'",
    '"DB_PASSWORD": !!str @@',
    "environment: {DB_PASSWORD: &pw @@}",
    "DB_PASSWORD: &pw |\n  @@\n",
]


@pytest.mark.parametrize("secret", [RANDOM, WORDY, CHOSEN, HEX])
@pytest.mark.parametrize("template", NAMED)
def test_only_the_secret_is_replaced(template, secret):
    assert redact(template.replace("@@", secret, 1)) == template.replace("@@", MARKER, 1)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(
            ('{"X_PASSWORD": "@@"}', secret)
            for secret in (f"{CHOSEN}*", f"*{CHOSEN}", "fakeword*", f"$ecret!{CHOSEN}", "$ecret#1", f"/{CHOSEN}")
        ),
        ('{"JWT_SECRET": "@@"}', f"/{HEX}"),
        ('{"DB_PASSWORD_PROD": "@@"}', "fakeword"),
        ("Server=x;PWD=@@;", "fakeword"),
        ("redis-server --requirepass @@", "fakeword"),
        ('sqlcmd -P "@@" -Q x', "fake (pass) phrase"),
        ("postgres://u:@@@h/d", "ab/fakeword"),
        ("postgres://u:@@@h/d", f"ab/c@{CHOSEN}"),
        ("https://u:@@@h/d", f"ab/{CHOSEN}"),
    ],
)
def test_a_password_may_look_like_something_else(template, secret):
    assert redact(template.replace("@@", secret, 1)) == template.replace("@@", MARKER, 1)


@pytest.mark.parametrize(
    ("name", "is_one"), [("DB_PASSWORD_PROD", True), ("DBPASS", True), ("PWD", False), ("GIT_ASKPASS", False)]
)
def test_a_name_alone_can_show_a_credential(name, is_one):
    assert is_credential_name(name) is is_one


@pytest.mark.parametrize(
    "secret",
    [
        RANDOM,
        "gh" + "p_" + "FAKE" * 9,
        "sk-" + "ant-api03-" + "fake" * 9,
        "AK" + "IA" + "FAKE" * 4,
        "xo" + "xb-1234-" + HEX,
    ],
)
@pytest.mark.parametrize("template", ["@@", "use @@ for now", '{"args": ["@@"]}', "# old: @@"])
def test_a_secret_can_stand_alone(template, secret):
    assert redact(template.replace("@@", secret)) == template.replace("@@", MARKER)


@pytest.mark.parametrize(
    "text",
    [
        *(
            json.dumps({"A_TOKEN": value})
            for value in (
                "YOUR_TOKEN_HERE",
                "your-api-key",
                "<token>",
                "xoxb-...",
                "ghp_" + "x" * 36,
                "changeme",
                "__A_TOKEN__",
                "enterYourKey",
                "test-token",
                "not-a-real-key",
                "ollama",
                "",
                "${A_TOKEN}",
                "${A_TOKEN:-}",
                "$A_TOKEN",
                "Bearer ${input:token}",
                "{env:A_TOKEN}",
                "op://vault/item/field",
                "OTHER_TOKEN",
                "/run/secrets/token",
                f"/run/secrets/{HEX}",
                "/token2026",
                "$HOME/Tokens2026",
                "$user:$token",
                "sk-*",
                "*.pkcs12",
            )
        ),
        '{"MAX_OUTPUT_TOKENS": "640000", "apiKeyHelper": "get-key.sh", "bearer_token_env_var": "TOKEN1"}',
        '{"deny": ["Bash(gh auth token:*)", "Read(**/*token*)", "Bash(* --password *)", "Bash(export TOKEN=*)"]}',
        '{"allow": ["Bash(npm run token:refresh)", "Bash(grep password:", "Bash(mkdir -p build)"]}',
        '{"bash": {"gh auth token": "deny", "*secret*": "deny"}}',
        '{"args": ["-e", "GITHUB_TOKEN", "image", "--token", "--verbose"]}',
        'TOKEN=$(gh auth token) run; echo "missing token: check the vault"',
        '{"allow": ["Bash(curl -u me:$PASSWORD:*)", "Bash(vault login:*)", "Bash(vault login -method=oidc)"]}',
        '{"apiKeyHelper": "echo $A_KEY", "command": "echo $A_TOKEN | docker login --password-stdin"}',
        f"image@sha256:{HEX}{HEX}",
        f'{{"CLIENT_ID": "{RANDOM}"}}',
        f"https://docs.example.com/document/d/{RANDOM}{RANDOM}/edit",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "Qwen/Qwen3-Coder-480B-A35B-Instruct",
        "credentials:\n  available:\n    - name: DEPLOY_TOKEN\n",
        "The token: a short-lived one from the broker",
        '{"PWD": "/work/App2026", "GIT_ASKPASS": "Helper2", "PROXY_BYPASS": "Host2026", "API_AUTH": "OAuth2"}',
        '{"PASSWORD_ALGORITHM": "Argon2id", "PASSWORD_RESET_FROM": "it@example.com"}',
        '{"DB_PASSWORD_FILE_PROD": "Secrets2026", "PASSWORD_MANAGER": "bitwarden", "TOKEN_REFRESH": "3600s"}',
        '{"allow": ["Bash(pwd:*)", "Bash(sqlcmd:*)", "Bash(grep -P pattern)", "Bash(mysql -p shop)"]}',
        '{"allow": ["sqlcmd -P ", "grep -P pattern", "curl -u bob:", "curl -u {env:LOGIN_PAIR}"]}',
        '{"allow": ["sqlcmd -P", "grep pattern"], "args": ["sqlcmd", "-P", null]}',
        "curl example.com && docker run -u node:node image; server --transport http -a 0.0.0.0:8080",
        "sshpass -e ssh -p 2222 host; gh pr create --body Release2026; gh secret set A_TOKEN --body $VALUE",
        "openssl enc -pass env:A_PASSWORD; keytool -storepass:env A_PASSWORD; curl -b cookies.txt",
        "http://localhost:4873/@scope/Name2 http://host:$PORT/a@b git+ssh://host:team/repo@v1",
        "A_PASSWORD: *pw\nb: {A_PASSWORD: *shared2026}\nB_PASSWORD: &pw ${B}\nC_PASSWORD: !secret db_login",
    ],
)
def test_placeholders_references_and_settings_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "template",
    [
        'bearer_token_env_var = "@@"',
        "curl -u @@: example.com",
        "https://example.com/api?code=@@",
        '{"API_KEYS": ["a", "@@"]}',
        '{"A_TOKEN": "${PREFIX}@@"}',
        '{"args": ["--key", "@@"]}',
    ],
)
def test_a_generated_value_goes_where_the_name_only_hints(template):
    assert redact(template.replace("@@", HEX)) == template.replace("@@", MARKER)


def test_a_hosted_servers_address_loses_its_key():
    assert redact(f"https://mcp.example.com/s/{HEX}/sse") == f"https://mcp.example.com/s/{MARKER}/sse"


def test_a_private_key_goes_and_its_lines_stay():
    text = (
        "a: |\n  -----BEGIN PRIVATE" + " KEY-----\n  " + "fake" * 16 + "\n  fake==\n  -----END PRIVATE KEY-----\nb: 1\n"
    )
    redacted = redact(text)
    assert "fake" not in redacted
    assert redacted.count("\n") == text.count("\n")
    assert yaml.safe_load(redacted)["b"] == 1


def test_a_numeric_password_leaves_valid_syntax():
    assert json.loads(redact('{"password": 12345678}')) == {"password": MARKER}
    assert tomli.loads(redact("password = 12345678")) == {"password": MARKER}


PIECES = [
    *"\"'\\\n :=,{}[]$-#/@*",
    "token",
    "password",
    "Bearer ",
    "--token",
    "${A_TOKEN:-",
    "://",
    "curl -u ",
    "sqlcmd -P",
    "Cookie: ",
    "&a ",
    '"""',
    RANDOM,
    WORDY,
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@seeded
@given(noise)
def test_redaction_is_idempotent_and_keeps_lines(text):
    redacted = redact(text)
    assert redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")
    assert redacted == text or has_marker(redacted)


@seeded
@given(st.recursive(noise | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(noise, inner), max_leaves=6))
def test_valid_json_stays_valid(value):
    assert type(json.loads(redact(json.dumps([value], indent=1)))) is list


@seeded
@given(st.text(string.ascii_letters + string.digits + "!#%&+^\"'\\", max_size=20), noise, noise)
def test_a_password_never_survives_its_neighbours(tail, before, after):
    secret = f"fake7{tail}9z"
    assert "fake7" not in redact(json.dumps({"a": before, "DB_PASSWORD": secret, "b": after}))


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        '"',
        "'",
        "\\",
        "token=",
        "password: ",
        "${",
        "://a:",
        "http://",
        "curl ",
        " ",
        "\n",
        "a:\n ",
        "-",
        "eyJ",
        "0",
    ],
)
def test_long_repetition_does_not_hang(unit):
    assert redact(unit * 50_000 + f"\n{RANDOM}").endswith(MARKER)


@pytest.mark.parametrize("unit", ["curl -u ", "Cookie:=", "://a:/@", "pwd: &a "])
def test_a_long_run_of_markers_does_not_hang(unit):
    assert redact(unit * 3000 + f"\n{RANDOM}").endswith(MARKER)


@pytest.mark.parametrize("text", ["mysql --password=root", "PGPASSWORD=admin psql", "postgres://app:guest@db/shop"])
def test_a_common_word_is_still_a_password(text):
    assert has_marker(redact(text))
