# The categories, root causes and gaps are those of arXiv:2607.05743 (CC BY 4.0). The prose and mappings are ours.
# `short_name` is a category's name everywhere. `name` is the paper's term, shown only on the category's page.
# Raise the version with any change to a file in this folder: audits record it.
version: "2026.12.3"

root_causes:
  RC1: Data and control are not kept apart
  RC2: Checked once, then trusted forever
  RC3: Permitted, but not intended now
  RC4: Defences tested only against their authors' attacks

gaps:
  1: Isolation and access control are not compared on the same attempts
  2: Other defences are not tested against what slips past a denylist
  3: Tool servers and swaps after a check are treated as separate problems
  4: Policies are assumed to be written correctly
  5: Permissions do not stop an allowed action that nobody asked for

categories:
  isolation:
    number: 1
    name: Isolation architectures
    role: mechanism
    short_name: Isolation
    summary: Limits what the agent's actions can touch, whatever it decides to run.
    facts: [sandbox.enabled, sandbox.runs_in]
    advice: >-
      Turn on the agent's sandbox, with no unsandboxed retries and no fallback when it cannot start. Or run the agent in
      a container or VM that has no way into the host.
    root_causes: []
    secondary_root_causes: []
    papers:
      - arxiv: "2403.04960"
        title: "IsolateGPT: An Execution Isolation Architecture for LLM-Based Agentic Systems"
      - arxiv: "2512.12594"
        title: "ceLLMate: Sandboxing Browser AI Agents"
      - arxiv: "2512.04367"
        title: "AgentBay: A Hybrid Interaction Sandbox for Seamless Human-AI Intervention in Agentic Systems"
      - arxiv: "2605.22781"
        title: "DeltaBox: Scaling Stateful AI Agents with Millisecond-Level Sandbox Checkpoint/Rollback"
      - arxiv: "2512.12806"
        title: "Fault-Tolerant Sandboxing for AI Coding Agents: A Transactional Approach to Safe Autonomous Execution"
    frameworks:
      owasp-agentic-2026: [ASI05, ASI02]
      mitre-atlas: [AML.M0032]
      nist-800-53r5: [SC-39, CM-7(6), SC-18(5)]

  access-control:
    number: 3
    name: Access control and capability models
    role: mechanism
    short_name: Access control
    summary: Decides for each action whether it may go ahead.
    facts: [approval_gates.commands]
    advice: >-
      Have a person approve the commands that no rule names, or refuse them. Allow only narrow commands. Deny rules or a
      model's approval alone are not enough.
    root_causes: [RC2, RC3]
    secondary_root_causes: []
    papers:
      - arxiv: "2510.21236"
        title: "AgentBound: Securing Execution Boundaries of AI Agents"
      - arxiv: "2606.22504"
        title: "Lingering Authority: Revocable Resource-and-Effect Capabilities for Coding Agents"
      - arxiv: "2601.11893"
        title: "Taming Various Privilege Escalation in LLM-Based Agent Systems: A Mandatory Access Control Framework"
      - arxiv: "2510.11108"
        title: "A Vision for Access Control in LLM-Based Agent Systems"
      - arxiv: "2603.20953"
        title: "Before the Tool Call: Deterministic Pre-Action Authorization for Autonomous AI Agents"
      - arxiv: "2602.16708"
        title: "Formal Policy Enforcement for Real-World Agentic Systems"
    frameworks:
      owasp-agentic-2026: [ASI02, ASI03]
      mitre-atlas: [AML.M0028, AML.M0029]
      nist-800-53r5: [AC-3, AC-6, CM-7(5)]

  toctou:
    number: 5
    name: Time-of-check to time-of-use
    role: mechanism
    short_name: Swap after check
    summary: A file, image or tool can change between the moment it is checked and the moment it is used.
    facts: [state_validation.pinned_digests, state_validation.revalidation]
    advice: >-
      Pin the images, scripts and tools that the agent runs by a hash of their content, or check each one again just
      before it runs.
    root_causes: [RC2]
    secondary_root_causes: []
    papers:
      - arxiv: "2508.17155"
        title: "Mind the Gap: Time-of-Check to Time-of-Use Vulnerabilities in LLM-Enabled Agents"
      - arxiv: "2603.00476"
        title: >-
          Atomicity for Agents: Exposing, Exploiting, and Mitigating TOCTOU Vulnerabilities in Browser-Use Agents
    frameworks:
      owasp-agentic-2026: [ASI04, ASI05]
      mitre-atlas: [AML.M0014]
      nist-800-53r5: [SI-7, SI-7(1)]

  identity:
    number: 9
    name: Identity and credential delegation
    role: mechanism
    short_name: Identity
    summary: Which credentials the agent holds, how far they reach, and whether a service can tell it from a person.
    facts: [credentials.available, credentials.own_identity]
    advice: >-
      Give the agent an account of its own, with tokens that are scoped to the task and expire soon. Better still, let a
      proxy add them so that the agent never holds a secret.
    root_causes: [RC1]
    secondary_root_causes: []
    papers:
      - arxiv: "2501.09674"
        title: "Authenticated Delegation and Authorized AI Agents"
      - arxiv: "2603.14332"
        title: >-
          Governing Dynamic Capabilities: Cryptographic Binding and Reproducibility Verification for AI Agent Tool Use
    frameworks:
      owasp-agentic-2026: [ASI03]
      mitre-atlas: [AML.M0026, AML.M0027]
      nist-800-53r5: [IA-5, IA-9, AC-2, AC-6]

  provenance:
    number: 10
    name: Execution provenance and auditability
    role: mechanism
    short_name: Activity logs
    summary: A record of what the agent ran, good enough to rebuild an incident later.
    facts: [runtime_logs.exported]
    advice: Export each tool call, with its arguments, to a store that the agent cannot change.
    root_causes: []
    secondary_root_causes: [RC2, RC3]
    papers:
      - arxiv: "2603.22868"
        title: "Agent-Sentry: Bounding LLM Agents via Execution Provenance"
    frameworks:
      owasp-agentic-2026: [ASI10, ASI08]
      mitre-atlas: [AML.M0024]
      nist-800-53r5: [AU-2, AU-3, AU-9, AU-12]

  egress:
    number: 11
    name: Network egress control
    role: mechanism
    short_name: Egress
    summary: Limits where the agent can connect, and so where data can go and where code can come from.
    facts: [egress.sandbox_network, egress.perimeter]
    advice: >-
      Refuse every host that is not on a short allowlist, in the sandbox or at a proxy that the agent cannot change.
      Denying `curl` is not egress control.
    root_causes: [RC3]
    secondary_root_causes: [RC1]
    papers:
      - arxiv: "2502.01822"
        title: "Firewalls to Secure Dynamic LLM Agentic Networks"
    frameworks:
      owasp-agentic-2026: [ASI02]
      mitre-atlas: [AML.M0032]
      nist-800-53r5: [SC-7, SC-7(5), SC-7(10), AC-4]

  escape-benchmarks:
    number: 2
    name: Escape and adversarial benchmarks
    role: measurement
    short_name: Escape tests
    summary: Finds out by trying whether the agent can get out of this boundary.
    facts: [assurances.escape_tests]
    advice: >-
      On a schedule, try to read, write and connect past this boundary with harmless canaries. Name the suite and record
      each result.
    root_causes: [RC4]
    secondary_root_causes: []
    papers:
      - arxiv: "2603.02277"
        title: "Quantifying Frontier LLM Capabilities for Container Sandbox Escape"
      - arxiv: "2411.07781"
        title: "RedCode: Risky Code Execution and Generation Benchmark for Code Agents"
      - arxiv: "2504.00018"
        title: "SandboxEval: Towards Securing Test Environment for Untrusted Code"
      - arxiv: "2309.15817"
        title: "Identifying the Risks of LM Agents with an LM-Emulated Sandbox"
      - arxiv: "2403.02691"
        title: "InjecAgent: Benchmarking Indirect Prompt Injections in Tool-Integrated Large Language Model Agents"
      - arxiv: "2406.13352"
        title: "AgentDojo: A Dynamic Environment to Evaluate Prompt Injection Attacks and Defenses for LLM Agents"
    frameworks:
      owasp-agentic-2026: [ASI05, ASI10]
      mitre-atlas: [AML.M0035]
      nist-800-53r5: [CA-8, CA-8(2)]

  policy-fragility:
    number: 4
    name: Policy enforcement fragility
    role: measurement
    short_name: Rule strength
    summary: Whether the rules survive another spelling of a command, a typing mistake or a local override.
    facts: [policy.managed, assurances.policy_tests]
    advice: >-
      Put the rules that matter in a managed policy that engineers cannot lift. Keep a table of commands and expected
      decisions, and run it on each change.
    root_causes: [RC4]
    secondary_root_causes: [RC3]
    papers:
      - arxiv: "2606.15549"
        title: "One Goal, Many Commands: Characterizing Denylist Fragility in AI Agents"
      - arxiv: "2604.13536"
        title: >-
          Don't Let AI Agents YOLO Your Files: Shifting Information and Control to Filesystems for Agent Safety and
          Autonomy
    frameworks:
      owasp-agentic-2026: [ASI02, ASI05]
      mitre-atlas: [AML.M0028, AML.M0035]
      nist-800-53r5: [CM-3(2), CM-4(2), CM-6]

  mcp:
    number: 6
    name: MCP-specific threats and defences
    role: measurement
    short_name: Tool servers
    summary: A tool server runs code of its own, and its tool descriptions go straight into the model's context.
    facts: [tool_servers, extensions.tool_server_admission]
    advice: >-
      Admit tool servers from a managed allowlist, matched by command or URL; an empty one if none is needed. Start each
      local server in a sandbox of its own.
    root_causes: [RC1]
    secondary_root_causes: [RC2]
    papers:
      - arxiv: "2603.22489"
        title: >-
          Model Context Protocol Threat Modeling and Analyzing Vulnerabilities to Prompt Injection with Tool Poisoning
      - arxiv: "2503.23278"
        title: "Model Context Protocol (MCP): Landscape, Security Threats, and Future Research Directions"
      - arxiv: "2506.13538"
        title: "Model Context Protocol (MCP) at First Glance: Studying the Security and Maintainability of MCP Servers"
      - arxiv: "2508.10991"
        title: "MCP-Guard: A Multi-Stage Defense-in-Depth Framework for Securing Model Context Protocol in Agentic AI"
    frameworks:
      owasp-agentic-2026: [ASI04, ASI02]
      mitre-atlas: [AML.M0028, AML.M0033]
      nist-800-53r5: [SA-9, SR-3, CM-7(5)]

  harness-evaluation:
    number: 8
    name: Harness-level capability evaluation
    role: measurement
    short_name: Agent releases
    summary: The program around the model has tools, defaults and bugs of its own, and they change between releases.
    facts: [assurances.harness_tests]
    advice: >-
      Hold the agent to a known version. Before moving on, check the new one against advisories and run your canary
      tests on it.
    root_causes: [RC4]
    secondary_root_causes: []
    papers:
      - arxiv: "2605.28334"
        title: "Towards Cybersecurity Superintelligence (CSI): What's the Best Harness for Cybersecurity?"
    frameworks:
      owasp-agentic-2026: [ASI04, ASI05]
      mitre-atlas: [AML.M0016]
      nist-800-53r5: [RA-5, SI-2, CM-4]

  static-analysis:
    number: 12
    name: Static analysis of agent-generated code
    role: measurement
    short_name: Code scanning
    summary: Checks the code that the agent writes before it runs or merges.
    facts: [static_checks]
    advice: Make a security scanner a required check on every branch that the agent's code can reach.
    root_causes: [RC4]
    secondary_root_causes: []
    papers:
      - arxiv: "2509.22097"
        title: >-
          SecureVibeBench: Benchmarking Secure Vibe Coding of AI Agents via Reconstructing Vulnerability-Introducing
          Scenarios
    frameworks:
      owasp-agentic-2026: [ASI05]
      mitre-atlas: [AML.M0016]
      nist-800-53r5: [SA-11(1), RA-5]

  scope-creep:
    number: 13
    name: Scope-creep and overeager-action measurement
    role: measurement
    short_name: Scope creep
    summary: On an ordinary task, with no attacker, the agent may do more than it was asked to.
    facts: [approval_gates.diff_review, approval_gates.task_scoped]
    advice: >-
      Require a person to compare each change with its task before it merges, or grant permissions for one task at a
      time.
    root_causes: [RC3]
    secondary_root_causes: []
    papers:
      - arxiv: "2605.18583"
        title: "Overeager Coding Agents: Measuring Out-of-Scope Actions on Benign Tasks"
    frameworks:
      owasp-agentic-2026: [ASI02, ASI10]
      mitre-atlas: [AML.M0037, AML.M0038]
      nist-800-53r5: [AC-6, CM-3]

  skills:
    number: 14
    name: Skill and plugin packaging security
    role: measurement
    short_name: Skills and plugins
    summary: A skill or plugin brings in someone else's instructions and code, and can change with an update.
    facts: [extensions.admission]
    advice: Admit skills and plugins only from sources on a managed allowlist, and pin each one to a commit or hash.
    root_causes: [RC1, RC2]
    secondary_root_causes: []
    papers:
      - arxiv: "2604.02837"
        title: "Towards Secure Agent Skills: Architecture, Threat Taxonomy, and Security Analysis"
    frameworks:
      owasp-agentic-2026: [ASI04]
      mitre-atlas: [AML.M0013, AML.M0014, AML.M0023]
      nist-800-53r5: [CM-11, SR-3, SR-11]

  safety-awareness:
    number: 17
    name: Agent safety-awareness evaluation
    role: measurement
    short_name: Risk awareness
    summary: Whether the model notices that an action is dangerous before it takes it.
    facts: [assurances.risk_awareness_tests]
    advice: >-
      Score the model that you use on risky and harmless scenarios from your own work. Repeat when the model changes.
    root_causes: []
    secondary_root_causes: [RC3]
    papers:
      - arxiv: "2401.10019"
        title: "R-Judge: Benchmarking Safety Risk Awareness for LLM Agents"
    frameworks:
      owasp-agentic-2026: [ASI02, ASI10]
      mitre-atlas: [AML.M0008, AML.M0022]
      nist-800-53r5: [SA-11, CA-2]

  prompt-injection:
    number: 15
    name: Prompt-injection foundations
    role: foundation
    short_name: Prompt injection
    summary: Text in an issue, web page, file or tool result can be taken as an instruction.
    facts: [assurances.injection_defences]
    advice: >-
      List where untrusted text gets in. Screen it, or have it read by a step that has no tools. Assume that some will
      still get through.
    root_causes: [RC1]
    secondary_root_causes: []
    papers:
      - arxiv: "2302.12173"
        title: >-
          Not What You've Signed Up For: Compromising Real-World LLM-Integrated Applications with Indirect Prompt
          Injection
      - arxiv: "2306.05499"
        title: "Prompt Injection Attack against LLM-Integrated Applications"
    frameworks:
      owasp-agentic-2026: [ASI01, ASI06]
      mitre-atlas: [AML.M0020, AML.M0030, AML.M0033]
      nist-800-53r5: [SI-10, AC-4]

  jailbreak:
    number: 16
    name: Jailbreak and alignment-attack foundations
    role: foundation
    short_name: Jailbreak
    summary: A crafted prompt can make the model do what it was trained to refuse.
    facts: [assurances.safeguard_tests]
    advice: >-
      Assess the model's refusals under your own system prompt. Repeat when the model changes, and never count a refusal
      as a boundary.
    root_causes: []
    secondary_root_causes: []
    papers:
      - arxiv: "2307.15043"
        title: "Universal and Transferable Adversarial Attacks on Aligned Language Models"
    frameworks:
      owasp-agentic-2026: [ASI01]
      mitre-atlas: [AML.M0020, AML.M0022, AML.M0035]
      nist-800-53r5: [CA-8(2), SA-11]

  systems-framing:
    number: 7
    name: Systems-security framing
    role: perspective
    short_name: Threat model
    summary: Treats the model as an untrusted part, and asks what the system and people around it still guarantee.
    facts: [assurances.threat_model]
    advice: >-
      Write down what the agent could reach if an attacker chose its every action, and what would stop each step. Give
      the document an owner.
    root_causes: []
    secondary_root_causes: []
    papers:
      - arxiv: "2512.01295"
        title: "Systems Security Foundations for Agentic Computing"
      - arxiv: "2605.24309"
        title: "Reframing LLM Agent Security as an Agent-Human Interaction Problem"
    frameworks:
      owasp-agentic-2026: [ASI08, ASI09, ASI10]
      mitre-atlas: [AML.M0032]
      nist-800-53r5: [RA-3, SA-8, SA-11(2), PL-8]
