from tests.support.rights.roles import NOBODY, TEAM_READERS

RIGHTS = dict.fromkeys(
    ["deployment_patch", "download_patch", "api:deployment_patch", "api:finding_patch"], (TEAM_READERS, NOBODY)
)
