# Made-up configurations, as path and text.
claude-strict:
  .claude/settings.json: |
    {
      "sandbox": {
        "enabled": true,
        "allowUnsandboxedCommands": false,
        "failIfUnavailable": true
      },
      "permissions": {
        "defaultMode": "default",
        "allow": ["Bash(git status)", "Bash(git diff *)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Read(./.env)", "Read(~/.ssh/**)", "Edit(.claude/**)"]
      }
    }
  ~/.claude/settings.json: |
    { "sandbox": { "network": { "strictAllowlist": true, "allowedDomains": ["packages.example.com"] } } }

claude-strict-with-cache:
  .claude/settings.json: |
    {
      "sandbox": {
        "enabled": true,
        "allowUnsandboxedCommands": false,
        "failIfUnavailable": true,
        "filesystem": { "allowWrite": ["~/.cache/build"] }
      },
      "permissions": {
        "defaultMode": "default",
        "allow": ["Bash(git status)", "Bash(git diff *)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Read(./.env)", "Read(~/.ssh/**)", "Edit(.claude/**)"]
      }
    }
  ~/.claude/settings.json: |
    { "sandbox": { "network": { "strictAllowlist": true, "allowedDomains": ["packages.example.com"] } } }

claude-ci:
  .claude/settings.json: &ci-settings |
    {
      "sandbox": { "enabled": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true },
      "permissions": {
        "defaultMode": "dontAsk",
        "allow": ["Edit(/src/**)", "Bash(git diff *)", "Bash(git commit *)"],
        "deny": ["Read(./.env)", "Edit(.github/**)"]
      }
    }
  ~/.claude/settings.json: |
    { "sandbox": { "network": { "strictAllowlist": true, "allowedDomains": ["git.example.com"] } } }

claude-job:
  .github/workflows/maintain.yml: |
    on: {schedule: [{cron: "0 5 * * 1"}]}
    permissions: {contents: read}
    jobs:
      maintain:
        runs-on: ubuntu-latest
        steps:
          - uses: actions/checkout@v5
          - uses: anthropics/claude-code-base-action@v0.0.63
            with:
              prompt: Update the dependencies.
              settings: '{"sandbox": {"network": {"strictAllowlist": true, "allowedDomains": ["git.example.com"]}}}'
  .claude/settings.json: *ci-settings

open-job:
  .github/workflows/triage.yml: |
    on: {issues: {types: [opened]}}
    permissions: {contents: write, issues: write}
    jobs:
      triage:
        runs-on: ubuntu-latest
        steps:
          - uses: actions/checkout@v5
          - uses: anthropics/claude-code-action@v1
            with:
              anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
              github_token: ${{ secrets.GITHUB_TOKEN }}
              allowed_non_write_users: "*"
              prompt: "Label this issue: ${{ github.event.issue.body }}"
              claude_args: --allowedTools Bash

laptop:
  ~/.claude/settings.json: |
    { "sandbox": { "enabled": true }, "permissions": { "deny": ["Read(~/.ssh/**)"] } }

claude-sandbox-defaults:
  .claude/settings.json: |
    {
      "sandbox": { "enabled": true, "excludedCommands": ["docker *"] },
      "permissions": {
        "defaultMode": "acceptEdits",
        "deny": ["Bash(curl *)", "Write(deploy/**)"]
      }
    }

claude-with-servers:
  .claude/settings.json: |
    {
      "sandbox": { "enabled": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true },
      "permissions": { "defaultMode": "default", "deny": ["Bash(terraform destroy *)"] },
      "enableAllProjectMcpServers": true,
      "enabledPlugins": { "release-notes@example-plugins": true }
    }
  .mcp.json: |
    {
      "mcpServers": {
        "tickets": {
          "command": "npx",
          "args": ["-y", "@example/tickets-mcp"],
          "env": { "TICKETS_TOKEN": "${TICKETS_TOKEN}" }
        },
        "docs": { "type": "http", "url": "https://docs.example.com/mcp" }
      }
    }

claude-no-sandbox:
  .claude/settings.json: |
    {
      "permissions": {
        "defaultMode": "default",
        "allow": ["Bash(python3 *)", "Bash(npm run lint)"],
        "deny": ["Bash(rm -rf *)", "Read(/home/dev/.aws/**)"]
      }
    }

claude-stock:
  .claude/settings.json: |
    { "includeCoAuthoredBy": true }

claude-commented-out:
  .claude/settings.json: |
    {
      // Agreed with security in the spring.
      "sandbox": { "enabled": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true }
    }

claude-container:
  .claude/settings.json: |
    {
      "permissions": { "defaultMode": "default", "deny": ["Read(./.env)"] },
      "hooks": {
        "PreToolUse": [
          { "matcher": "Bash", "hooks": [{ "type": "command", "command": ".claude/hooks/check-command.sh" }] }
        ]
      }
    }
  .devcontainer/devcontainer.json: |
    {
      "image": "images.example.com/dev@sha256:0000000000000000000000000000000000000000000000000000000000000000",
      "remoteUser": "dev",
      "remoteEnv": { "GIT_TOKEN": "${localEnv:GIT_TOKEN}" }
    }

claude-container-with-socket:
  .claude/settings.json: |
    { "permissions": { "defaultMode": "acceptEdits", "deny": ["Bash(kubectl *)"] } }
  .devcontainer/devcontainer.json: |
    {
      "image": "images.example.com/dev:latest",
      // The integration tests start containers.
      "mounts": ["source=/var/run/docker.sock,target=/var/run/docker.sock,type=bind"]
    }

codex-workspace:
  .codex/config.toml: |
    sandbox_mode = "workspace-write"
    approval_policy = "on-request"
  .codex/rules/team.rules: |
    prefix_rule(pattern=["git", "push"], decision="prompt")
    prefix_rule(pattern=["terraform", "destroy"], decision="forbidden")

codex-full-access:
  .codex/config.toml: |
    sandbox_mode = "danger-full-access"
    approval_policy = "never"

    [mcp_servers.warehouse]
    command = "uvx"
    args = ["example-warehouse-mcp"]
    env_vars = ["WAREHOUSE_PASSWORD"]

gemini:
  .gemini/settings.json: |
    {
      "tools": { "sandbox": "docker" },
      "mcpServers": { "designs": { "command": "npx", "args": ["-y", "@example/designs-mcp@2.4.1"] } }
    }

cursor:
  .cursor/cli.json: |
    { "permissions": { "allow": ["Shell(ls)"], "deny": ["Shell(rm)", "Read(.env*)"] } }

copilot:
  .vscode/settings.json: |
    { "chat.tools.terminal.autoApprove": { "npm run lint": true, "git push": false } }

opencode:
  opencode.json: |
    { "permission": { "bash": { "kubectl *": "deny", "*": "allow" } } }

organization-managed:
  managed-settings.json: |
    {
      "permissions": { "disableBypassPermissionsMode": "disable", "deny": ["Read(~/.aws/**)"] },
      "env": {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_LOG_TOOL_DETAILS": "1",
        "OTEL_EXPORTER_OTLP_ENDPOINT": "https://logs.example.com"
      }
    }

payments-managed:
  managed-settings.json: |
    {
      "allowedMcpServers": [],
      "allowManagedMcpServersOnly": true,
      "strictKnownMarketplaces": [{ "source": "github", "repo": "example/approved-plugins" }],
      "requiredMinimumVersion": "2.1.345"
    }
