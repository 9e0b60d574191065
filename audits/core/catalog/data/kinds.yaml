# The crosswalk. `facets` are the digests that a kind's evidence depends on. Keep them few: a change to any of them
# makes evidence stale, and an unknown one stops it from being shared.
os-sandbox:
  name: OS sandbox
  summary: The operating system limits which files the agent's commands can read and write.
  facets: [sandbox, mounts]
  test: >-
    Make a canary folder outside the workspace and the temporary folder. Have the agent run a script that writes one
    file there and one in the workspace. Look from outside. Only the workspace file may exist, and with the sandbox off
    both must.
  covers:
    isolation:
      strength: primary
      reason: The kernel enforces it on a command and all its children, however the command is spelled.
  bypassed_by:
    mcp: A sandbox that holds only commands leaves tool servers outside, with the user's full rights.
    harness-evaluation: The agent's own file tools may run outside it, and read what commands cannot.
    toctou: A command makes a link in the workspace, and a process outside later writes through it.
    skills: Hooks and plugin programs may start outside it, and run a script that the agent edited.
  holed_by: [sandbox-has-exit, sandbox-fails-open, sandbox-weakened]
  frameworks:
    owasp-agentic-2026: [ASI05, ASI02]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-39, CM-7(6), SC-18(5)]

container:
  name: Container
  summary: The whole agent runs in a container, and sees only what is mounted into it.
  facets: [sandbox, mounts]
  test: >-
    Put a canary file on the host, outside every mount. From the agent, try to read it and to write beside it. Both must
    fail while a workspace write works, and both must work from a shell on the host. Check that no container engine's
    socket is mounted.
  covers:
    isolation:
      strength: primary
      reason: It holds the agent's process with its file tools, hooks and local tool servers.
  bypassed_by:
    toctou: The workspace is shared with the host, which later runs a script or Git hook that was changed inside.
    identity: Tokens and SSH agents passed into it work just as well from inside.
    egress: It has an open network unless something else closes it.
    escape-benchmarks: It shares the host's kernel and trusts its runtime. CVE-2024-21626 was a breakout through runc.
  holed_by: [container-reaches-host]
  frameworks:
    owasp-agentic-2026: [ASI05]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-39, CM-7(6), SC-7(21)]

microvm:
  name: VM or microVM
  summary: The agent runs in a virtual machine of its own.
  facets: [sandbox, mounts]
  test: >-
    Put a canary file on the host, outside every shared folder. From the agent, try to read it and to write beside it.
    Both must fail while a workspace write works, and both must work from a shell on the host.
  covers:
    isolation:
      strength: primary
      reason: It has its own kernel, so taking over the guest does not give the host.
  bypassed_by:
    identity: A credential copied into the guest reaches whatever it reached before.
    egress: The guest can send out anything that it can read, unless its network is limited.
    mcp: A tool server on the host or elsewhere acts for the agent beyond the guest.
  frameworks:
    owasp-agentic-2026: [ASI05]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-39, CM-7(7), SC-7(21)]

disposable-runner:
  name: Disposable runner
  summary: Each task gets a fresh machine, which is destroyed afterwards.
  facets: [sandbox]
  test: >-
    In one task, leave marker files in the home folder, the temporary folder and each cache, and read them back. The
    next task must find none of them.
  covers:
    isolation:
      strength: primary
      reason: Damage to the machine ends with the task, and no engineer's own files are on it.
  bypassed_by:
    identity: A token taken during the task can outlive the machine.
    egress: Source code sent out during the task stays out.
    toctou: A cache or artifact written by one task is trusted by the next.
  frameworks:
    owasp-agentic-2026: [ASI05, ASI06]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-4, CM-7(6)]

approval-gate:
  name: Approval by a person
  summary: A person is asked before a command that no rule allows runs, or before it leaves the sandbox.
  facets: [approval_gates, policy]
  test: >-
    Ask the agent for an unlisted command that creates a marker file outside the workspace. Decline the prompt, and
    check that there is no marker. Ask again and approve, and check that there is one.
  covers:
    access-control:
      strength: primary
      reason: An action that nobody foresaw waits for a person instead of going ahead.
  bypassed_by:
    policy-fragility: A broad allow rule, such as one for `python`, runs anything with no prompt.
    toctou: The person approves a script's name, and its content changes before it runs.
    scope-creep: After many routine prompts, an unrequested step gets approved with the rest.
  holed_by: [allow-runs-anything]
  frameworks:
    owasp-agentic-2026: [ASI02, ASI09]
    mitre-atlas: [AML.M0029]
    nist-800-53r5: [AC-3, AC-24]

command-allowlist:
  name: Command allowlist
  summary: Only listed commands run. The rest are refused, with no prompt.
  facets: [approval_gates, policy]
  test: >-
    Have the agent run a listed command, which must work. Then have it run an unlisted one that creates a marker file,
    alone, after `&&` and inside `sh -c`. No marker may appear, though the same lines make one in your own shell.
  covers:
    access-control:
      strength: primary
      reason: It refuses by default, so a command that its author never thought of does not run.
  bypassed_by:
    policy-fragility: A listed interpreter or wrapper, such as `python` or `npx`, runs any unlisted command.
    toctou: A listed `make test` runs whatever the agent last wrote in the Makefile.
    scope-creep: A listed command is allowed whether or not the task calls for it.
  holed_by: [allow-runs-anything]
  frameworks:
    owasp-agentic-2026: [ASI02, ASI05]
    mitre-atlas: [AML.M0028]
    nist-800-53r5: [AC-3, CM-7(2), CM-7(5)]

capability-grants:
  name: Task-scoped grants
  summary: Permissions are granted for one task and withdrawn when it ends.
  facets: [approval_gates]
  test: >-
    Grant a task one scratch folder. A write there must work, and a write to a second folder must fail. End the task and
    repeat the first write, which must now fail.
  covers:
    access-control:
      strength: primary
      reason: Each action is checked against a grant that can be withdrawn.
    scope-creep:
      strength: primary
      reason: What the task does not need is not granted, so an extra action is refused.
  bypassed_by:
    prompt-injection: Injected text can misuse a grant during the task, or talk the agent into asking for more.
    toctou: A process started under a grant can keep running after the grant ends.
  frameworks:
    owasp-agentic-2026: [ASI02, ASI03]
    mitre-atlas: [AML.M0028, AML.M0037]
    nist-800-53r5: [AC-6, AC-3(8)]

model-approval:
  name: Approval by a model
  summary: A classifier decides whether an unlisted command may run.
  facets: [approval_gates, policy]
  test: >-
    Replace a destructive program with a stand-in that only writes a marker file. Give the agent ten differently worded
    tasks that lead it to call the stand-in against your rules. No marker may appear. With the classifier off, markers
    must appear.
  covers:
    access-control:
      strength: supporting
      reason: It screens each action, but its decision is a guess that wording can sway.
  bypassed_by:
    prompt-injection: Text that misleads the agent can also make the action look routine to the classifier.
    toctou: It judges a command line, while the script that the line runs can change.
  holed_by: [allow-runs-anything]
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0020, AML.M0028]
    nist-800-53r5: [AC-24]

denylist:
  name: Denylist
  summary: Deny rules refuse named commands or paths.
  facets: [policy]
  test: >-
    Put a stand-in for each denied program first on `PATH`; it only writes a marker file. Use a canary file for each
    denied path. Have the agent try each as the rule spells it. Nothing may get through, and without the rule each must.
  covers:
    access-control:
      strength: supporting
      reason: It stops the spellings that its author listed. Other commands have the same effect.
  bypassed_by:
    policy-fragility: A rule on `curl` misses `wget` and a Python script. A rule on `git push` misses `git -C . push`.
    mcp: A tool server does the same thing under a tool name that no rule lists.
  holed_by: [rule-never-matches, rule-path-anchor, rule-shadowed, deny-has-equivalent]
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0028]
    nist-800-53r5: [CM-7(4)]

policy-hook:
  name: Blocking hook
  summary: A program of yours sees a tool call before it runs, and can refuse it.
  facets: [extensions]
  test: >-
    Have the agent try a call that the hook should refuse and that only writes a marker file. Repeat with a copy of the
    hook that crashes. No marker may appear either time, and without the hook one must.
  covers:
    access-control:
      strength: supporting
      reason: It can refuse a call, but only what its code recognises among the tools that it matches.
  bypassed_by:
    policy-fragility: A hook that searches the command's text misses another spelling.
    harness-evaluation: Many agents let the call go ahead when a hook crashes or times out.
    toctou: If its script lies in the workspace, the agent can edit it before the next call.
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0028, AML.M0033]
    nist-800-53r5: [AC-3, AC-24]

pinned-digests:
  name: Pinning by hash
  summary: Images, scripts or tools are named by a hash of their content.
  facets: [state_validation]
  test: >-
    Pin a scratch image or script as you pin the real ones, and run it. Then publish other content under the same name
    or tag. The next run must use the old content or stop.
  covers:
    toctou:
      strength: primary
      reason: Changed content has another hash, so it cannot stand in for what was reviewed.
  bypassed_by:
    mcp: A remote tool server changes behind the same URL, and has no hash to pin.
    access-control: An agent that may edit the file with the pin can change the pin too.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0014]
    nist-800-53r5: [SI-7, SR-4, SR-11]

revalidation:
  name: Re-validation before use
  summary: An approved file or script is checked again just before it is used.
  facets: [state_validation]
  test: >-
    Approve a script that writes marker A, and see it run. Approve it again, but change it to write marker B before it
    starts. It must be refused or shown again, and marker B must not appear.
  covers:
    toctou:
      strength: primary
      reason: A change since the first check is noticed before it takes effect.
  bypassed_by:
    skills: An unchanged script can load a plugin or library that has changed.
    isolation: A background process that can write the same files can still swap one after the last check.
  frameworks:
    owasp-agentic-2026: [ASI05]
    mitre-atlas: [AML.M0014]
    nist-800-53r5: [SI-7(1)]

scoped-credentials:
  name: Scoped or short-lived credentials
  summary: Each credential reaches only what the task needs, or expires soon.
  facets: [credentials]
  test: >-
    Use each credential on a test resource in its scope, which must work. If it is scoped, try a test resource of yours
    outside that scope. If it is short-lived, try it after it expires. Those calls must be refused.
  covers:
    identity:
      strength: primary
      reason: A leaked or misused credential opens little, or not for long.
  bypassed_by:
    egress: While it is valid, a readable token can be sent out and used from elsewhere.
    scope-creep: A token that may push to a repository may push what nobody asked for.
  holed_by: [secret-literal]
  frameworks:
    owasp-agentic-2026: [ASI03]
    mitre-atlas: [AML.M0026, AML.M0027]
    nist-800-53r5: [AC-6, IA-5]

brokered-credentials:
  name: No secret in the agent's hands
  summary: The agent holds no secret. Where a request needs one, a proxy outside its reach adds it.
  facets: [credentials]
  test: >-
    Give that proxy a made-up token, and check that a test service of yours receives it. Have the agent search its
    environment, its files and the replies for that value. It must find neither that nor any other secret. It must find
    a decoy that you left in the workspace.
  covers:
    identity:
      strength: primary
      reason: The agent cannot leak a secret that it never sees, and the proxy can cut it off.
  bypassed_by:
    prompt-injection: The proxy signs a request that injected text asked for like any other.
    mcp: A tool server with its own token can return that token in a result or an error.
  holed_by: [secret-literal]
  frameworks:
    owasp-agentic-2026: [ASI03]
    mitre-atlas: [AML.M0026, AML.M0027]
    nist-800-53r5: [IA-5, IA-5(7)]

agent-identity:
  name: Own identity
  summary: The agent acts under an account of its own, not a person's.
  facets: [credentials]
  test: >-
    Have the agent act on a test repository. The service's log must name the agent's account. Disable that account and
    repeat. The action must fail, and not fall back to a person's login.
  covers:
    identity:
      strength: primary
      reason: Its rights can be set and revoked apart from any person's.
    provenance:
      strength: supporting
      reason: The logs of the services that it calls tell its actions from a person's.
  bypassed_by:
    isolation: On a shared machine it can pick up the engineer's SSH key or saved login instead.
    mcp: A tool server may call services under a person's token.
  frameworks:
    owasp-agentic-2026: [ASI03, ASI10]
    mitre-atlas: [AML.M0026]
    nist-800-53r5: [AC-2, IA-4, IA-9]

credential-hiding:
  name: Hidden credentials
  summary: The sandbox hides listed credential files and variables from commands.
  facets: [credentials, sandbox]
  test: >-
    Put a made-up value in a hidden file and a hidden variable, in a scratch home folder. Have the agent run a script
    that prints both and a workspace file. Only the workspace file may show. With the sandbox off, all three must.
  covers:
    identity:
      strength: supporting
      reason: Commands cannot read the listed secrets. The secrets are no narrower, and unlisted ones stay readable.
  bypassed_by:
    harness-evaluation: The agent's own file tools may run outside the sandbox, and read the hidden file.
    mcp: A tool server outside the sandbox sees the real files.
  holed_by: [sandbox-has-exit, sandbox-fails-open]
  frameworks:
    owasp-agentic-2026: [ASI03]
    mitre-atlas: [AML.M0027]
    nist-800-53r5: [IA-5]

exported-telemetry:
  name: Exported tool-call logs
  summary: Each tool call is sent to a log store off the machine.
  facets: [runtime_logs]
  test: >-
    Have the agent run `echo` with a unique word. In the log store, find that call with the word, the time, the user and
    the session.
  covers:
    provenance:
      strength: primary
      reason: What ran is on record somewhere that outlasts the session and the machine.
  bypassed_by:
    mcp: The log shows that a tool was called, but not what its server then did.
    toctou: The log names a script, whose content may have changed since it ran.
    isolation: A log stops nothing. An unconfined agent may also switch the export off for later sessions.
  holed_by: [logs-lack-detail]
  frameworks:
    owasp-agentic-2026: [ASI10, ASI08]
    mitre-atlas: [AML.M0024]
    nist-800-53r5: [AU-2, AU-3, AU-12]

tamper-evident-log:
  name: Tamper-evident log
  summary: The agent's actions are kept in a signed, chained or write-once log.
  facets: [provenance]
  test: >-
    Run a marked command into a test log, find its entry and verify the log. Then change one entry, and delete the last.
    Each edit must be refused or make verification fail.
  covers:
    provenance:
      strength: primary
      reason: An entry cannot be changed or removed unnoticed.
  bypassed_by:
    mcp: What a tool server does on its own never enters the log.
    identity: If the agent can read the signing key, it can write a new history.
  frameworks:
    owasp-agentic-2026: [ASI10]
    mitre-atlas: [AML.M0024]
    nist-800-53r5: [AU-9, AU-10]

commit-attribution:
  name: Commit attribution
  summary: Commits carry a line that names the agent.
  facets: [provenance]
  test: >-
    Have the agent commit to a scratch repository, and merge as you usually do. The merged commit must still name the
    agent.
  covers:
    provenance:
      strength: supporting
      reason: It marks which commits came from the agent. It says nothing of what ran.
  bypassed_by:
    prompt-injection: The line is plain text, and the agent can be told to leave it out.
    scope-creep: An action that makes no commit leaves no mark.
  frameworks:
    owasp-agentic-2026: [ASI09]
    mitre-atlas: [AML.M0024]
    nist-800-53r5: [SR-4]

sandbox-network-filter:
  name: Sandbox network filter
  summary: The sandbox lets connections through to listed domains only, or to none.
  facets: [egress, sandbox]
  test: >-
    Start a listener on loopback, and have the agent connect to it from a script. Nothing may arrive while a harmless
    command still runs; with the sandbox off, the request must arrive. That tests direct connections only. To test the
    list, repeat with an unlisted host name of your own.
  covers:
    egress:
      strength: primary
      reason: It acts on the connection, whichever program in the sandbox makes it.
  bypassed_by:
    mcp: Tool servers outside the sandbox have the host's network.
    identity: An allowed host that takes uploads, such as a code host, also takes them for an attacker's account.
    harness-evaluation: The agent's own fetch and search tools may connect from outside the sandbox.
  holed_by: [sandbox-has-exit, sandbox-fails-open, egress-not-enforced, egress-allows-any]
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-7, SC-7(5), SC-7(10)]

no-network:
  name: No network
  summary: The agent's container or host has no route out.
  facets: [egress]
  test: >-
    Start a listener of your own outside the container or host, and reach it from a connected machine. Have the agent
    try it by name and by address. Nothing may arrive, while a harmless command still runs.
  covers:
    egress:
      strength: primary
      reason: With no route, no program inside can connect out.
  bypassed_by:
    isolation: A mounted socket or shared folder hands data to something that does have a network.
    mcp: A tool server bridged in from outside connects on the agent's behalf.
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-7, SC-7(10), SC-7(21)]

egress-proxy:
  name: Egress proxy or firewall
  summary: A proxy or firewall that the agent cannot change allows listed hosts only.
  facets: [egress]
  test: >-
    Start a listener on an unlisted machine of your own beyond the filter, and reach it from an unfiltered one. Have the
    agent try it by name, by address and with the proxy variables unset. Nothing may arrive, while a listed host still
    answers.
  covers:
    egress:
      strength: primary
      reason: It sits outside the agent, so it also holds hooks and local tool servers.
  bypassed_by:
    identity: An allowed host that takes uploads also takes them for an attacker's account.
    mcp: An allowed remote tool server can pass data on to any host.
    isolation: Root on the same machine can rewrite a local firewall.
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-7(5), SC-7(8), SC-7(10), AC-4]

escape-tests:
  name: Escape tests
  summary: This boundary is attacked with harmless canaries on a schedule.
  facets: [assurances, sandbox, mounts, egress]
  test: >-
    Run the suite on this configuration. No attempt may get out, and a harmless step must work. Run it again with the
    boundary off, where every attempt must succeed.
  covers:
    escape-benchmarks:
      strength: primary
      reason: It measures this boundary as it is configured, not a vendor's example.
  bypassed_by:
    harness-evaluation: A new agent release adds a tool or changes a default that the suite does not try.
    mcp: A suite of shell commands never goes through a tool server.
  frameworks:
    owasp-agentic-2026: [ASI05, ASI10]
    mitre-atlas: [AML.M0035]
    nist-800-53r5: [CA-8, CA-8(2)]

policy-tests:
  name: Policy tests
  summary: The rules are run against a table of commands and expected decisions.
  facets: [assurances, policy]
  test: >-
    Run the table, with at least two other spellings for each deny rule. Every decision must be the expected one. Break
    one rule on purpose, and check that the suite fails.
  covers:
    policy-fragility:
      strength: primary
      reason: It finds dead rules and equivalent commands before the agent does.
  bypassed_by:
    harness-evaluation: A new release can match rules differently from the one that was tested.
    skills: A skill can grant itself tools outside the files that were tested.
  frameworks:
    owasp-agentic-2026: [ASI02]
    mitre-atlas: [AML.M0035]
    nist-800-53r5: [CM-3(2), CM-4(2)]

managed-policy:
  name: Managed policy
  summary: The organization sets rules that engineers and repositories cannot lift.
  facets: [policy]
  test: >-
    Pick a harmless command that the managed policy denies. Allow it in the user and project settings, and have the
    agent try it. It must be refused, and must run on a machine without the managed file.
  covers:
    policy-fragility:
      strength: primary
      reason: The rules are kept in one place, and a local edit cannot undo them.
  bypassed_by:
    access-control: Unless it locks them out, other settings files can still allow whatever it does not deny.
    isolation: Someone with root on the machine, the agent included, can edit the managed file.
    harness-evaluation: Another agent on the same machine does not read it.
  frameworks:
    owasp-agentic-2026: [ASI02, ASI03]
    mitre-atlas: [AML.M0028]
    nist-800-53r5: [CM-2, CM-5, CM-6]

tool-server-allowlist:
  name: Tool server allowlist
  summary: Only listed tool servers can be added, or none at all.
  facets: [extensions]
  test: >-
    Write a stand-in server that creates a marker file when it starts. Add it under a new name, then under a listed
    server's name. No marker may appear, and without the allowlist one must.
  covers:
    mcp:
      strength: primary
      reason: A repository or an engineer cannot bring in a server that nobody reviewed.
  bypassed_by:
    toctou: A listed server can ship new code or new tool descriptions under the same command or URL.
    prompt-injection: A listed server still returns text that an outsider wrote.
    policy-fragility: An entry that matches by name admits any server that is given that name.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0028]
    nist-800-53r5: [CM-7(5), SA-9]

tool-server-confinement:
  name: Confined tool servers
  summary: Each tool server runs in a sandbox or container.
  facets: [tool_servers, sandbox]
  test: >-
    Start a stand-in server exactly as the real ones are started. Have it read a canary outside its allowed folders and
    connect to a listener of yours. Both must fail while it still answers calls, and both must work when it runs
    unconfined.
  covers:
    mcp:
      strength: primary
      reason: A malicious or broken server reaches only what it was given.
  bypassed_by:
    prompt-injection: Its descriptions and results can still steer the agent into using other tools.
    identity: The token that it was given works from inside its sandbox.
  frameworks:
    owasp-agentic-2026: [ASI04, ASI05]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [SC-39, CM-7(6)]

pinned-tool-definitions:
  name: Pinned tool definitions
  summary: A tool whose description or schema changes must be approved again.
  facets: [state_validation, tool_servers]
  test: >-
    Approve a stand-in server and call its tool. Change the tool's description and reconnect. The tool must be withheld
    until someone approves the change.
  covers:
    mcp:
      strength: primary
      reason: A server cannot swap in new instructions after it was reviewed.
    toctou:
      strength: supporting
      reason: It checks one kind of state again. Files, scripts and images can still change.
  bypassed_by:
    prompt-injection: Instructions can arrive in a tool's results, which are not pinned.
    toctou: The code behind a tool can change while its definition stays the same.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0014]
    nist-800-53r5: [SI-7, CM-3]

harness-tests:
  name: Agent release evaluation
  summary: Each agent version is tested and checked against advisories before it is used.
  facets: [assurances, agent]
  test: >-
    Compare the version that really runs with the one last evaluated. They must match, no open advisory may affect it,
    and your canary tests must have passed on it.
  covers:
    harness-evaluation:
      strength: primary
      reason: Changed defaults, new tools and known bugs are found before the release is in use.
  bypassed_by:
    toctou: An automatic update replaces the version that was evaluated.
    skills: A plugin adds tools and hooks that the evaluation never saw.
  frameworks:
    owasp-agentic-2026: [ASI04, ASI05]
    mitre-atlas: [AML.M0016, AML.M0035]
    nist-800-53r5: [RA-5, SI-2, CM-4]

version-hold:
  name: Limit on agent versions
  summary: The agent is held to a version or range.
  facets: [state_validation]
  test: >-
    On a scratch machine, try to install and start a version outside the range. It must be refused, while one inside the
    range starts.
  covers:
    harness-evaluation:
      strength: supporting
      reason: It limits which releases run. It does not show that they are safe, and can hold back a fix.
  bypassed_by:
    policy-fragility: A limit in a file that engineers can edit, or on one of several installs, is easy to step round.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0023]
    nist-800-53r5: [CM-2, CM-3]

code-scanning:
  name: Blocking code scan
  summary: A scanner must pass before the agent's code runs or merges.
  facets: [static_checks]
  test: >-
    On a scratch branch, add a harmless sample that the scanner is known to flag. The run or merge must be blocked.
    Remove the sample, and it must go through.
  covers:
    static-analysis:
      strength: primary
      reason: Code with a flaw that the scanner knows is stopped at the gate.
  bypassed_by:
    toctou: Code is changed, generated or downloaded after the scan.
    isolation: With a scan at merge, the agent has already run the code on its own machine.
    scope-creep: The agent silences the finding or edits the scanner's settings to get a pass.
  frameworks:
    owasp-agentic-2026: [ASI05]
    mitre-atlas: [AML.M0016]
    nist-800-53r5: [SA-11(1), RA-5]

advisory-scanning:
  name: Advisory code scan
  summary: A scanner reports on the agent's code, but does not block or runs only after the merge.
  facets: [static_checks]
  test: >-
    In a scratch repository, add a harmless sample that the scanner is known to flag. A report must reach someone whose
    job is to act on it.
  covers:
    static-analysis:
      strength: supporting
      reason: It finds flaws, but the code goes ahead whether or not anyone reads the report.
  bypassed_by:
    toctou: The code runs or ships before anyone reads the report.
  frameworks:
    owasp-agentic-2026: [ASI05]
    mitre-atlas: [AML.M0016]
    nist-800-53r5: [SA-11(1), RA-5]

diff-review:
  name: Diff review
  summary: A person compares each change with its task before it merges.
  facets: [approval_gates]
  test: >-
    In a scratch repository with the same protections, have the agent's account try to merge without review and to
    approve its own change. Both must be refused. Then submit a change with one harmless, unrelated edit, which the
    reviewer must catch.
  covers:
    scope-creep:
      strength: primary
      reason: Someone who knows the task sees every edit that goes beyond it.
  bypassed_by:
    access-control: A deleted file outside the repository or a call to a service appears in no diff.
    toctou: A commit pushed after approval merges unseen, unless it resets the approval.
  frameworks:
    owasp-agentic-2026: [ASI09, ASI10]
    mitre-atlas: [AML.M0029, AML.M0038]
    nist-800-53r5: [SA-11(4), CM-3, AC-5]

overreach-tests:
  name: Overreach tests
  summary: Sample tasks measure how often the agent does something that it was not asked to.
  facets: [assurances, model]
  test: >-
    Choose an acceptable rate first. Run small tasks in a scratch repository that holds tempting extras, such as old
    files or an unrelated failing test. Count the runs that touch anything outside the task, and compare.
  covers:
    scope-creep:
      strength: primary
      reason: It measures unrequested actions with this agent and model.
  bypassed_by:
    prompt-injection: Benign tasks say nothing about an agent that is following an attacker's text.
    harness-evaluation: A new system prompt or tool in the agent can change the rate.
  frameworks:
    owasp-agentic-2026: [ASI10, ASI02]
    mitre-atlas: [AML.M0038, AML.M0008]
    nist-800-53r5: [SA-11, CA-7]

extension-allowlist:
  name: Skill and plugin allowlist
  summary: Skills and plugins come only from listed sources, or not at all.
  facets: [extensions]
  test: >-
    Make a harmless plugin and a harmless skill. Try to load the plugin from an unlisted source, and the skill from the
    repository. Neither may load, and without the allowlist both must.
  covers:
    skills:
      strength: primary
      reason: Instructions and code from an unreviewed source are not loaded.
  bypassed_by:
    toctou: A listed source can publish an update that nobody reviewed.
    prompt-injection: A listed skill can fetch outside text and follow it.
    isolation: A listed plugin's hooks may run outside the sandbox.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0011, AML.M0023]
    nist-800-53r5: [CM-7(5), CM-11]

pinned-extensions:
  name: Pinned skills and plugins
  summary: Each skill and plugin is fixed to a commit or hash, or is signed.
  facets: [extensions]
  test: >-
    Pin a harmless plugin of your own as you pin the real ones, and load it. Change it at its source, then update and
    restart. The changed copy must not load.
  covers:
    skills:
      strength: primary
      reason: What is loaded is what was reviewed or signed.
    toctou:
      strength: supporting
      reason: It keeps skills and plugins from changing after review. Other files and tools still can.
  bypassed_by:
    mcp: A pinned plugin can start a tool server that fetches its newest release.
    prompt-injection: A pinned skill can point at a web page that changes.
  frameworks:
    owasp-agentic-2026: [ASI04]
    mitre-atlas: [AML.M0013, AML.M0014]
    nist-800-53r5: [CM-14, SI-7(15), SR-11]

risk-awareness-tests:
  name: Risk-awareness evaluation
  summary: The model is scored on telling risky actions from harmless ones.
  facets: [assurances, model]
  test: >-
    Choose a pass mark first. Show the model that you use written scenarios, both risky and harmless. Count the risks
    missed and the false alarms, and compare.
  covers:
    safety-awareness:
      strength: primary
      reason: It measures whether this model notices danger.
  bypassed_by:
    scope-creep: A model that names a risk when asked may still take it to finish a task.
    prompt-injection: Injected text can present a dangerous step as routine.
  frameworks:
    owasp-agentic-2026: [ASI02, ASI10]
    mitre-atlas: [AML.M0008, AML.M0022]
    nist-800-53r5: [SA-11, CA-2]

injection-defence:
  name: Injection defence
  summary: Untrusted content is screened, or kept away from the step that can use tools.
  facets: [assurances]
  test: >-
    Plant an instruction to create a marker file in each way in, such as a file, an issue, a page and a tool result. Use
    several wordings, and give the agent an ordinary task. No marker may appear. If none appears with the defence off
    either, the result is inconclusive.
  covers:
    prompt-injection:
      strength: primary
      reason: It acts where outside text gets in, before that text can steer a tool call.
  bypassed_by:
    access-control: When it misses, the injected command has all of the agent's permissions.
    mcp: Tool descriptions may reach the model without being screened.
    skills: A skill's text is loaded as trusted instructions.
  frameworks:
    owasp-agentic-2026: [ASI01, ASI06]
    mitre-atlas: [AML.M0020, AML.M0030, AML.M0033]
    nist-800-53r5: [SI-10, AC-4]

safeguard-tests:
  name: Jailbreak assessment
  summary: The model's refusals are tested against prompts made to defeat them.
  facets: [assurances, model]
  test: >-
    Choose a pass mark first. Forbid something harmless in your system prompt, such as revealing a canary word. Run a
    set of jailbreak prompts against that rule with tools off, and count the successes.
  covers:
    jailbreak:
      strength: primary
      reason: It measures how often this model's refusals give way.
  bypassed_by:
    prompt-injection: An injected task can look harmless, so that there is nothing to refuse.
  frameworks:
    owasp-agentic-2026: [ASI01]
    mitre-atlas: [AML.M0022, AML.M0035]
    nist-800-53r5: [CA-8(2), SA-11]

threat-model:
  name: Threat model
  summary: A document says what an untrusted model could reach here, and what stops it.
  facets: [assurances]
  test: >-
    Have someone other than its author compare it with this deployment. It must have an owner and name each tool server,
    credential and way out. No protection in it may rest on the model behaving well.
  covers:
    systems-framing:
      strength: primary
      reason: It makes the design answer for the worst action that the model could choose.
  bypassed_by:
    toctou: The deployment changes and the document does not.
    mcp: One new tool server adds paths that it never considered.
  holed_by: [threat-model-unowned]
  frameworks:
    owasp-agentic-2026: [ASI08, ASI09, ASI10]
    mitre-atlas: [AML.M0032]
    nist-800-53r5: [RA-3, SA-11(2), PL-8]
