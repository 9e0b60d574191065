from audits.actions.machines import enrol_machine, store_report
from audits.actions.rollouts import plan_managed_files
from audits.reading import SourceFile
from audits.sources.machine.report import MachineReport
from tests.support.rights.roles import NOBODY, OVERSEERS, READERS, REVIEWERS, TEAM_READERS

RIGHTS = {
    "machines": (READERS, NOBODY),
    "machine": (TEAM_READERS, REVIEWERS),
    "api:machines": (READERS, NOBODY),
    # It takes only a machine's own token.
    "api:own_machine": (NOBODY, NOBODY),
    **dict.fromkeys(["proposed_files", "planned_file"], (OVERSEERS, REVIEWERS)),
}
API_WRITES = {"api:own_machine": ("put", {"name": "laptop", "system": "linux", "agents": []})}


def populate(org, rows, word):
    machine = enrol_machine(team=org.team, name=word, secret=word, by=org.owner)
    store_report(machine=machine, report=MachineReport(name=word, system="linux", agents=[], unread_folders=[word]))
    planned = SourceFile("managed-settings.json", '{"allowManagedPermissionRulesOnly": true}')
    [plan] = plan_managed_files(files=[planned], by=org.security)
    return {"machine": {"pk": machine.pk}, "planned_file": {"pk": plan.pk}}
