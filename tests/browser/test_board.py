import re
from datetime import timedelta

import pytest

from governance.accounts.actions.teams import add_team

pytestmark = pytest.mark.slow


def test_a_full_board_page_prints_on_one_sheet(page, sign_in, org, register, clock):
    for number in range(3):
        team = add_team(slug=f"team-{number}", name=f"{number} {'A long name ' * 7}".strip(), by=org.admin)
        register({"permissions": {"allow": ["Bash"]}}, team=team, tier="critical", by=org.security)
    clock.shift(timedelta(days=2))
    sign_in(org.auditor)
    page.goto("/exports/board/?tier=critical")
    assert [page.locator(part).count() for part in (".bars tbody tr", ".trend", ".causes tbody tr")] == [9, 1, 5]
    assert [len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter")] == [1, 1]
