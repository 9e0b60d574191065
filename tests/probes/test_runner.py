"""The loop of `execmap probe --fleet` against a real server. A stand-in takes the probe's place."""

import json
import signal
import sys

from audits.models import Evidence
from audits.probes.running.job import ProbeError
from governance.accounts.actions.tokens import issue_token, trust_token
from governance.cli import probe_fleet
from tests.probes.samples import GAP_2, report_of
from tests.probes.test_fleet import LOOSER
from tests.support.organization import state


def test_a_run_outlasts_a_bad_setup_and_the_next_has_nothing_to_do(live_server, org, register, execmap, monkeypatch):
    token, secret = issue_token(user=org.security, name="Nightly", by=org.security)
    trust_token(token=token, trusted=True, by=org.security)
    monkeypatch.setenv("EXECMAP_URL", live_server.url)
    monkeypatch.setenv("EXECMAP_TOKEN", secret)
    bad = register(LOOSER, slug="vault", tier="critical")
    alike = [register(), register(slug="index", team=org.other_team)]
    answers = [RuntimeError("A fault."), report_of(alike[0]), ProbeError("It cannot be staged.")]

    def supervised(work, job, scratch):
        if not job.files:
            return '"2.1.358"'
        assert (GAP_2 in job.only, job.run_hooks, job.run_servers) == (True, False, False)
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return json.dumps({"report": answer, "control_runs": {}})

    monkeypatch.setattr(probe_fleet, "supervised", supervised)
    monkeypatch.setattr(probe_fleet, "_cores", lambda: 2)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    command = ["probe", "--fleet", "--agent", "claude-code", "--program", sys.executable]

    assert execmap(*command).code != 0
    # What ended that run goes last, so that it cannot keep the others from being tested.
    runs = execmap(*command, "--format", "json").json()["runs"]
    assert [(one["deployments"], one["results"][0]["result"]) for one in runs] == [(2, "passed"), (1, "inconclusive")]
    assert [state(one, GAP_2) for one in (*alike, bad)] == ["passed", "passed", "never_tested"]
    assert Evidence.objects.get(deployment=bad, subject=GAP_2).summary == "It cannot be staged."
    again = execmap(*command)
    assert (again.code, again.out.strip()) == (0, "Nothing to do for Claude Code version 2.1.358 on Linux.")
