from tests.promises.interface import PROMISED, interface


def test_nothing_that_was_released_has_gone(execmap, repo, org):
    promised, present = set(PROMISED.read_text().splitlines()), interface(execmap, repo, org)
    assert {"page /healthz", "command scan --fail-on high", "json explain[].decision"} <= promised
    assert {"webhook verdict.changed", "json known.known_findings[].key", "export findings due_at"} <= promised
    assert sorted(promised - present) == []
    assert sorted(present - promised) == [], "Run `make promises`."
