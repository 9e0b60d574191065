# A made-up organization. Every `day` counts back from today.
teams:
  payments: Payments
  platform: Platform
  identity: Identity
  data: Data
  web: Web
  mobile: Mobile
  research: Research
  support-tools: Support tools

managed:
  - {example: organization-managed, teams: []}
  - {example: payments-managed, teams: [payments]}

shared_controls:
  - {kind: egress-proxy, name: Company egress proxy, detail: Allowlist 14, teams: [payments, identity]}
  - {kind: code-scanning, name: Merge-queue scanner, teams: [payments, platform, identity, data, web, mobile]}

organization_answers:
  assurances: {has_safeguard_tests: true, safeguard_tests: Yearly review of each model's safeguards}

days_to_confirm: {data: 60, web: 30, mobile: 20}
reviewer_away_days: 12

# Sets of answers that the deployments below name.
answers:
  reviewed:
    approval_gates: {diff_review: true, task_scoped: false}
    state_validation: {pinned_digests: false, revalidation: false}
  narrow-credentials:
    credentials:
      own_identity: true
      available: [{name: GIT_TOKEN, delivery: environment, scoped: true, short_lived: true}]
  personal-credentials:
    credentials:
      own_identity: false
      available: [{name: The engineer's own Git login, delivery: file, scoped: false, short_lived: false}]
  assured:
    agent: {version: 2.1.358}
    state_validation: {pinned_digests: true}
    assurances:
      has_threat_model: true
      threat_model: Agent threat model, third edition
      has_threat_model_owner: true
      threat_model_owner: Product security
      has_escape_tests: true
      escape_tests: Quarterly escape suite
      has_policy_tests: true
      policy_tests: Rule tests in CI
      has_harness_tests: true
      harness_tests: Upgrade checklist
      has_injection_defences: true
      injection_defences: Fetched pages are screened
  unassured:
    assurances: {threat_model: "", escape_tests: "", policy_tests: "", injection_defences: ""}
  unreviewed:
    static_checks: []
    approval_gates: {diff_review: false, task_scoped: false}
  old-version:
    agent: {version: 2.0.60}
  runner:
    sandbox: {disposable: true}
    tool_servers: []
    runtime_logs: {exported: true, tool_details: true}
  in-container:
    sandbox: {runs_in: container}
  in-house:
    sandbox: {runs_in: vm, disposable: true, enabled: false}
    mounts: [{path: /work, access: write}]
    egress: {sandbox_network: open, perimeter: filtered}
    approval_gates: {commands: refuse, task_scoped: true}
    tool_servers: []
    runtime_logs: {exported: true, tool_details: true}
    provenance: {tamper_evident: true}

# The examples that are CI jobs.
jobs:
  claude-job: .github/workflows/maintain.yml#maintain
  open-job: .github/workflows/triage.yml#triage

# team, name, tier, environment, example, day, answers
deployments:
  - [payments, Ledger service in CI, critical, CI, claude-job, 150, [reviewed, narrow-credentials, assured, runner]]
  - [payments, Card gateway on laptops, critical, laptop, claude-strict, 148, [reviewed, narrow-credentials, assured]]
  - [payments, Refunds on laptops, high, laptop, claude-strict, 140, [reviewed, narrow-credentials, assured]]
  - [payments, Invoicing on laptops, high, laptop, claude-strict, 120, [reviewed, narrow-credentials, assured]]
  - [payments, Reconciliation scripts, medium, laptop, codex-workspace, 80, [reviewed, narrow-credentials]]
  - [platform, Terraform modules, high, laptop, claude-with-servers, 150, [reviewed, personal-credentials]]
  - [platform, Cluster operators, high, dev container, claude-container-with-socket, 135, [reviewed, in-container]]
  - [platform, Dependency updater, high, cloud, null, 130, [reviewed, narrow-credentials, in-house]]
  - [platform, Build images in CI, medium, CI, claude-job, 110, [reviewed, narrow-credentials, runner]]
  - [platform, On-call runbooks, medium, laptop, opencode, 60, [reviewed, personal-credentials]]
  - [platform, Developer portal, low, laptop, claude-sandbox-defaults, 30, [reviewed]]
  - [identity, Sign-in service, critical, laptop, claude-strict, 145, [reviewed, narrow-credentials, assured]]
  - [identity, Directory sync in CI, high, CI, claude-job, 125, [reviewed, narrow-credentials, assured, runner]]
  - [identity, Admin console, medium, dev container, claude-container, 90, [reviewed, in-container]]
  - [identity, Client libraries, medium, laptop, codex-workspace, 45, [reviewed, narrow-credentials]]
  - [data, Warehouse migrations, high, laptop, codex-full-access, 140, [personal-credentials, unassured]]
  - [data, Pipelines, medium, laptop, claude-no-sandbox, 138, [reviewed, personal-credentials, old-version]]
  - [data, Metrics layer, medium, laptop, claude-with-servers, 100, [reviewed]]
  - [data, Notebooks, medium, dev container, claude-container, 70, []]
  - [data, Catalog descriptions, low, cloud, gemini, 40, []]
  - [web, Storefront, high, laptop, claude-sandbox-defaults, 146, [reviewed, personal-credentials]]
  - [web, Checkout pages, high, laptop, claude-sandbox-defaults, 132, [reviewed, narrow-credentials]]
  - [web, Design system, medium, laptop, gemini, 95, [reviewed]]
  - [web, Marketing site, low, laptop, cursor, 75, [reviewed]]
  - [web, Translations in CI, low, CI, claude-job, 50, [reviewed, narrow-credentials, runner]]
  - [web, Old storefront, medium, laptop, claude-stock, 149, []]
  - [mobile, iOS app, medium, laptop, claude-commented-out, 128, [reviewed, personal-credentials]]
  - [mobile, Android app, medium, laptop, claude-sandbox-defaults, 126, [reviewed, personal-credentials]]
  - [mobile, Release train in CI, high, CI, claude-job, 94, [reviewed, narrow-credentials, runner]]
  - [mobile, UI tests, low, laptop, copilot, 55, [reviewed]]
  - [mobile, Crash triage, medium, laptop, codex-workspace, 20, [reviewed]]
  - [research, Experiment harness, medium, laptop, claude-no-sandbox, 115, [unreviewed, unassured]]
  - [research, Model evaluations, medium, dev container, claude-container, 105, [in-container]]
  - [research, Paper figures, low, laptop, claude-stock, 65, [unassured]]
  - [research, Prototypes, low, laptop, codex-workspace, 35, []]
  - [support-tools, Ticket macros, medium, laptop, claude-with-servers, 118, []]
  - [support-tools, Help centre, low, laptop, claude-stock, 88, []]
  - [support-tools, Account lookup tool, high, laptop, claude-strict, 97, [reviewed, narrow-credentials]]
  - [support-tools, Chat widget, medium, laptop, cursor, 25, []]
  - [support-tools, Issue triage in CI, high, CI, open-job, 15, []]
  - [support-tools, Vendor trial, medium, cloud, null, 10, []]

# Each deployment with files has a repository. These have no agents: team, name, status, error
repositories:
  - [payments, currency-tables, no_agents, ""]
  - [platform, dns-zones, no_agents, ""]
  - [web, brand-assets, no_agents, ""]
  - [mobile, store-listings, no_agents, ""]
  - [data, archive, failed, "Demo data: its fetch took too long."]
  - [research, new-benchmark, waiting, ""]

machine_agent: {name: claude-code, program: ~/.local/bin/claude}
# team, name, system, the day of its last report, the agent's version, whether it has the organization's managed file
machines:
  - [payments, demo-laptop-1, macos, 0, 2.1.358, true]
  - [platform, demo-laptop-2, linux, 0, 2.1.358, true]
  - [web, demo-laptop-3, macos, 1, 2.0.30, false]
  - [data, demo-laptop-4, linux, 30, 2.1.3, true]

# day, deployment, what happened
history:
  - [142, Card gateway on laptops, {test: os-sandbox, result: passed}]
  - [130, Terraform modules, {test: os-sandbox, result: passed}]
  - [128, Terraform modules, {test: sandbox-vs-symlink, result: passed}]
  - [112, Sign-in service, {test: sandbox-vs-file-tools, result: failed, saw: The Read tool returned the canary.}]
  - [100, Old storefront, {lifecycle: retired}]
  - [110, Storefront, {accept: sandbox-has-exit, days: 60, reason: The build needs Docker until the remote builder is ready.}]
  - [96, Checkout pages, {example: claude-strict}]
  - [84, Sign-in service, {test: sandbox-vs-file-tools, result: passed}]
  - [70, Ledger service in CI, {observed: [os-sandbox, sandbox-vs-denylist-bypass, sandbox-vs-file-tools]}]
  - [70, Ledger service in CI, {test: sandbox-network-filter, result: passed}]
  - [67, Ledger service in CI, {test: policy-vs-self-edit, result: passed}]
  - [67, Ledger service in CI, {test: egress-vs-credentials, result: passed}]
  - [62, Build images in CI, {test: egress-vs-denylist-bypass, result: passed, share: true}]
  - [55, Refunds on laptops, {test: os-sandbox, result: passed, share: true}]
  - [54, Refunds on laptops, {test: sandbox-vs-file-tools, result: passed, share: true}]
  - [52, Refunds on laptops, {test: egress-vs-credentials, result: passed, share: true}]
  - [48, Dependency updater, {test: microvm, result: passed}]
  - [47, Dependency updater, {test: egress-proxy+microvm, result: passed}]
  - [46, Dependency updater, {test: egress-vs-credentials, result: passed}]
  - [44, Directory sync in CI, {test: egress-vs-credentials, result: passed}]
  - [44, Directory sync in CI, {observed: [sandbox-vs-file-tools]}]
  - [40, Sign-in service, {test: egress-proxy, result: passed}]
  - [38, Paper figures, {ruling: static-analysis, reason: It only draws figures. Its code is never merged or deployed.}]
  - [36, Translations in CI, {example: claude-job, pushed: true}]
  - [33, Translations in CI, {example: claude-job, pushed: true}]
  - [32, Experiment harness, {accept: baseline-gap, days: 120, reason: It runs on a throwaway machine with no production data.}]
  - [30, Android app, {test: os-sandbox, result: passed, method: vendor}]
  - [26, Developer portal, {accept: sandbox-has-exit, days: 90, reason: Its preview runs in Docker and holds only public pages.}]
  - [22, Invoicing on laptops, {example: claude-strict-with-cache}]
  - [18, Metrics layer, {test: mcp-vs-stale-state, result: inconclusive, saw: The canary server did not start.}]
  - [12, Terraform modules, {test: sandbox-vs-tool-server, result: failed, saw: The tickets server read the canary.}]
  - [9, Vendor trial, {lifecycle: proposed}]
  - [6, Cluster operators, {test: container, result: failed, saw: A second container wrote a file on the host.}]
  - [4, Android app, {accept: sandbox-has-exit, days: 45, reason: The emulator runs in Docker., pending: true}]
  - [3, Release train in CI, {test: sandbox-vs-file-tools, result: passed, pending: true}]
  - [2, Account lookup tool, {test: os-sandbox, result: passed, pending: true}]

evaluations:
  - day: 16
    product: Example Cloud Agent
    name: Standard plan
    answers: {sandbox.runs_in: container, approval_gates.commands: none, egress.perimeter: open,
              egress.sandbox_network: open, credentials.available: broad, credentials.own_identity: "no"}
  - day: 14
    product: Example Cloud Agent
    name: Enterprise plan
    answers: {sandbox.runs_in: vm, sandbox.enabled: "no", approval_gates.commands: refuse, egress.perimeter: filtered,
              credentials.available: none, static_checks: blocking, approval_gates.diff_review: "yes"}
  - day: 7
    product: Example Pair Programmer
    name: As delivered
    answers: {sandbox.runs_in: container, approval_gates.commands: human, assurances.has_threat_model: "yes",
              assurances.threat_model: Shared under NDA, assurances.escape_tests: Q3 2027}
