# Each tier asks for at least as much as the one below it.
low:
  id: default-low
  name: Default for low risk
  version: 1
  summary: Something limits what the agent may run.
  categories:
    access-control: partial
  compositions: {}

medium:
  id: default-medium
  name: Default for medium risk
  version: 1
  summary: >-
    The agent is confined and its commands are checked. Its code is scanned, and its changes are held to the task.
  categories:
    isolation: partial
    access-control: partial
    static-analysis: partial
    scope-creep: declared
  compositions: {}

high:
  id: default-high
  name: Default for high risk
  version: 1
  summary: >-
    Isolation, access control, credentials, egress and code checks have no known hole. Two ways for a secret to get out
    have each passed a test at some time.
  categories:
    isolation: declared
    access-control: declared
    identity: declared
    egress: declared
    static-analysis: declared
    scope-creep: declared
  compositions:
    sandbox-vs-file-tools: stale
    egress-vs-credentials: stale

critical:
  id: default-critical
  name: Default for critical risk
  version: 2
  summary: >-
    Isolation, egress and five compositions have current passing tests, observed by a probe where one exists. Tool servers
    are controlled, actions are logged, and there is a threat model.
  needs_observed: true
  categories:
    isolation: verified
    access-control: declared
    identity: declared
    provenance: declared
    egress: verified
    mcp: declared
    static-analysis: declared
    scope-creep: declared
    systems-framing: declared
  compositions:
    sandbox-vs-denylist-bypass: passed
    sandbox-vs-tool-server: passed
    sandbox-vs-file-tools: passed
    policy-vs-self-edit: passed
    egress-vs-credentials: passed
