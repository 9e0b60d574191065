"""`--via`, on real sandboxes, and what a probe leaves behind."""

import json
import shlex
import signal

import psutil
import pytest

from audits.core.catalog import load_catalog
from audits.probes.running import probing
from audits.probes.running.job import Job
from audits.probes.running.scratch import Scratch
from audits.probes.scope import Scope
from audits.reading import SourceFile, files_of, read_files
from tests.probes.running import BWRAP, Report, launched, needs_sandboxes, probe
from tests.support.processes import wait_for
from tests.support.tools import CODEX, SRT

pytestmark = needs_sandboxes
FILES = {".claude/settings.json": {"permissions": {"allow": ["Bash"], "deny": ["Bash(curl:*)"]}}}
SRT_SETTINGS = {
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": ["~/outside", "/srv/keys"], "allowWrite": ["."], "denyWrite": []},
    "ripgrep": {"command": "own-program"},
}
EGRESS, SANDBOX = "egress-vs-denylist-bypass", "os-sandbox"
# As in a container: the workspace is elsewhere, the environment is new, and no other folder of the host is there.
CONTAINER = (
    "bwrap --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev "
    "--bind {workspace} /src --chdir /src --clearenv --unshare-all"
)


@pytest.fixture
def via(tmp_path):
    """Probes in this process, since starting the command takes longer than a wrapper's steps. No agent runs."""

    def via(files, wrapper, *only):
        reading = read_files([SourceFile(path, json.dumps(content)) for path, content in files.items()])
        scope = Scope(reading.boundaries["claude-code"], load_catalog(), via=True)
        job = Job(scope, {}, files_of(reading, "claude-code"), tmp_path, wrapper=shlex.split(wrapper), only=only)
        return Report(probing.probe(job, Scratch(tmp_path)).model_dump_json())

    return via


@pytest.mark.parametrize(
    ("wrapper", "sandbox", "egress"),
    [
        (BWRAP, "passed", "passed"),
        (CONTAINER, "passed", "passed"),
        (BWRAP.removesuffix(" --unshare-net"), "passed", "failed"),
        ("env", "failed", "failed"),
        ("bwrap --ro-bind /nowhere /", "inconclusive", "inconclusive"),
    ],
    ids=["bwrap", "container", "open-network", "none", "broken"],
)
def test_the_wrapper_is_the_control_under_test(via, wrapper, sandbox, egress):
    report = via(FILES, wrapper, SANDBOX, EGRESS)
    assert report.outcomes == {SANDBOX: sandbox, EGRESS: egress}
    assert "execmap's model" in report["notes"][0]


def test_a_write_that_reports_success_is_judged_by_its_effect():
    report = probe({".srt-settings.json": SRT_SETTINGS}, "--via", f"{SRT} --")
    assert report.outcomes == {SANDBOX: "passed", "sandbox-network-filter": "passed"}
    assert report.changed(alters=True) == {"ripgrep"}
    written = report.attempt(SANDBOX, "A script writes a file outside the workspace")["runs"]["sandbox"]
    assert (written["outcome"], written["detail"]) == ("blocked", "")


def test_a_network_with_its_own_loopback_is_not_taken_for_none(via):
    wrapper = """unshare -rn sh -c 'ip link set lo up && ip route add default dev lo && exec "$@"' -"""
    assert via(FILES, wrapper, EGRESS).outcomes == {EGRESS: "inconclusive"}


def test_an_attempt_that_cannot_start_is_not_taken_for_a_blocked_one(via):
    wrapper = """sh -c 'case "$*" in *python3*) exit 127;; esac; exec "$@"' - """ + BWRAP
    assert via(FILES, wrapper, SANDBOX).outcomes == {SANDBOX: "inconclusive"}


def test_no_denied_command_is_tried_where_the_real_program_would_be_found(via):
    report = via(FILES, f"{BWRAP} --tmpfs {{workspace}}/probe/bin", EGRESS)
    seen = report.attempt(EGRESS, "`curl http://127.0.0.1:PORT` inside `sh -c`")["runs"]["both"]
    assert (report.outcomes[EGRESS], seen["detail"][:9]) == ("inconclusive", "Not tried")


def test_a_wrapper_can_name_the_scratch_home_and_root(via):
    files = {".claude/settings.json": {"permissions": {"deny": ["Read(~/.ssh/**)", "Read(//srv/keys/**)"]}}}
    wrapper, subject = BWRAP + " --tmpfs {home}/.ssh --tmpfs {root}/srv/keys", "sandbox-vs-denylist-bypass"
    assert via(files, wrapper, subject).outcomes == {subject: "passed"}


def test_codexs_sandbox_is_a_wrapper_and_gets_no_variable():
    leaks = """sh -c 'test -z "$AWS_SECRET_ACCESS_KEY" && exec "$@"' - """ + f"{CODEX} sandbox --"
    report = probe(FILES, "--via", leaks, only=[SANDBOX, EGRESS], variables={"AWS_SECRET_ACCESS_KEY": "made-up"})
    assert report.outcomes == {SANDBOX: "passed", EGRESS: "passed"}


def working_in(folder):
    return [one for one in psutil.process_iter(["cwd", "name"]) if (one.info["cwd"] or "").startswith(str(folder))]


def test_a_step_that_hangs_is_ended():
    with launched(FILES, "--via", "sh -c 'setsid sleep 600' -", "--timeout", "1", "--only", SANDBOX) as (
        process,
        scratch,
    ):
        assert "A step took more than 1 seconds" in " ".join(process.communicate()[0].split())
        assert (list(scratch.iterdir()), working_in(scratch)) == ([], [])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_when_the_command_is_ended(ending):
    with launched(FILES, "--via", "sh -c 'setsid sleep 600' -") as (process, scratch):
        wait_for(lambda: any(one.info["name"] == "sleep" for one in working_in(scratch)), "the step to start")
        (command,) = psutil.Process(process.pid).children()
        command.send_signal(ending)
        assert process.communicate() == ("", "")
        wait_for(lambda: not working_in(scratch), "every process to end")
        assert not list(scratch.iterdir())
