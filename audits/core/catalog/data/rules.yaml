rule-never-matches:
  title: Rule never matches
  action: Correct rules that never match
  summary: >-
    The agent never applies this rule, because of its tool name or its form. It looks like protection and gives none.

rule-path-anchor:
  title: Path rule points at the wrong place
  action: Correct the anchor of path rules
  summary: The path reads as absolute, but the agent resolves it from another folder. The real path is not covered.

rule-shadowed:
  title: Rule is overruled by another
  action: Remove or reorder overruled rules
  summary: Another rule decides first wherever this one matches, so this one has no effect.

deny-has-equivalent:
  title: Denied command has an equivalent
  action: Close the ways round deny rules
  summary: Another spelling or program has the same effect as a denied command, and no rule stops it.

allow-runs-anything:
  title: Allow rule runs any command
  action: Narrow allow rules that run anything
  summary: An allowed shell, interpreter or wrapper can run any other command with nobody asked.

approvals-off:
  title: Approvals are off
  action: Turn approvals back on
  summary: Commands that no rule names go ahead with nobody asked.

key-misplaced:
  title: Setting is in the wrong place
  action: Move misplaced settings
  summary: The agent does not look for this key here, so the setting is not in force.

key-duplicated:
  title: Key appears twice
  action: Merge duplicated keys
  summary: Only one of the values counts. What the other one says is lost.

key-has-no-effect:
  title: Setting has no effect
  action: Fix or remove settings that have no effect
  summary: The agent ignores this key in this file or version, or while the setting that it depends on is off.

file-ignored-by-agent:
  title: Agent ignores this file
  action: Repair files that the agent ignores
  summary: The agent does not load this file, so none of its rules or protections is in force.

sandbox-has-exit:
  title: Sandbox has a way out
  action: Close the sandbox's exits
  summary: Some commands run outside the sandbox, because they are excluded or may be retried there.

sandbox-fails-open:
  title: Commands run if the sandbox cannot start
  action: Make the sandbox required
  summary: The sandbox is not required, so a machine on which it cannot start runs commands without it.

sandbox-weakened:
  title: Sandbox is weakened
  action: Remove settings that weaken the sandbox
  summary: A setting turns off part of the sandbox, or opens a path from it to the host.

egress-not-enforced:
  title: Unlisted hosts are not refused
  action: Refuse unlisted hosts
  summary: A connection to an unlisted host goes to approval. One yes lets it through.

egress-allows-any:
  title: Allowlist admits almost any host
  action: Replace wildcard domains with named hosts
  summary: A bare `*`, or a wildcard over a top-level domain, admits hosts that anyone can register.

hook-cannot-block:
  title: Hook cannot block
  action: Make guard hooks able to block
  summary: The hook looks like a guard, but its event, matcher or exit code lets the call go ahead.

secret-literal:
  title: Secret is written in a file
  action: Rotate secrets and take them out of files
  summary: A credential's value is in the configuration. Anyone who can read the file has it, the agent included.

model-endpoint-redirected:
  title: The repository sets the model's address
  action: Take the model's address out of repositories
  summary: Whoever runs that address receives every prompt and the user's key, and writes the model's replies.

tool-server-unpinned:
  title: Tool server is not pinned
  action: Pin tool servers to exact versions
  summary: Each start may fetch and run code that nobody has reviewed.

tool-server-outside-sandbox:
  title: Tool server runs outside the sandbox
  action: Confine local tool servers
  summary: The sandbox does not hold this server. It can reach files and hosts that commands cannot.

container-reaches-host:
  title: Container can reach the host
  action: Close the container's ways to the host
  summary: A mount or privilege, such as the engine's socket, lets code in the container act on the host.

logs-lack-detail:
  title: Logs hold no arguments
  action: Log the arguments of tool calls
  summary: The exported logs show that a tool was called, but not with which command or path.

advisory-match:
  title: Version has a known vulnerability
  action: Upgrade versions that advisories name
  summary: An advisory names the version of the agent, a sandbox runtime or a tool server that this deployment runs.

advisory-possible:
  title: Unpinned server may be affected
  action: Pin servers that advisories may affect
  summary: >-
    Some versions of a tool server are malware, or have a flaw with no fix. Nothing says which version this deployment runs.

agent-open-to-outsiders:
  title: Outsiders can start this agent
  action: Keep outsiders from starting agents in CI
  summary: Someone without access to the repository can start a CI job whose agent has a shell, a secret or a token that writes.

job-not-resolved:
  title: Part of the job is unknown
  action: Settle what CI jobs leave open
  summary: An expression, a file elsewhere or a setting of the forge decides who starts this agent, or what it may do.

files-not-read:
  title: Files could not be used
  action: Send the unusable files again
  summary: execmap cannot use files that it stored earlier, or that a machine could not read, so it does not know what they set.

deployment-silent:
  title: Reports have stopped
  action: Mend the jobs and machines that stopped reporting
  summary: The deployment used to send its files and no longer does, so its record may not be what runs.

outcome-changed:
  title: Another version of the agent behaves differently
  action: Check the agent's versions on which a test came out differently
  summary: The same settings passed a probe on one version of the agent, and failed it on another.

threat-model-unowned:
  title: Threat model has no owner
  action: Name an owner for the threat model
  summary: Nobody is on record as keeping the threat model up to date.

answer-conflict:
  title: An answer and a file disagree
  action: Settle answers that disagree with files
  summary: A person said one thing, and the configuration says another. One of them is wrong or out of date.

# The actions of the rules below are followed by the name of a category, control or composition.
test-failed:
  title: Test failed
  action: Close the hole that a test found
  summary: >-
    A control or composition did not hold when it was tested. A later pass clears this. Switching the control off
    does not, unless a reviewer then closes the failure.

baseline-gap:
  title: Category is below the baseline
  action: Reach the baseline
  summary: The baseline for this risk tier asks for more in this category than the deployment shows.

baseline-untested:
  title: Required composition has no pass
  action: Run the required test
  summary: The baseline for this risk tier asks for a passing test of these controls together, and none counts.

baseline-unknown:
  title: Required answer is missing
  action: Find out
  summary: The baseline for this risk tier asks for this, and nobody has said whether the deployment has it.
