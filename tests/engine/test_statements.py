from tests.support.statements import note, repeats

INSERT = 'INSERT INTO "team" ("slug", "name") VALUES (%s, %s)'
SELECT = 'SELECT * FROM "team" WHERE "slug" IN (%s)'


def test_postgresql_is_spared_only_the_tests_that_send_nothing_new():
    usual = [(INSERT, ["ab", "Ab"]), (SELECT, ["ab"])]
    tests = {
        "first": usual,
        "same": usual,
        "with more rows": [(f"{INSERT}, (%s, %s)", ["a", "A", "b", "B"]), (SELECT.replace("%s", "%s, %s"), ["a", "b"])],
        "other statement": [('DELETE FROM "team"', None)],
        "longest name": [(INSERT, ["a", "A" * 201])],
        "nul": [(SELECT, ["\0"])],
        "unicode": [(SELECT, ["é"])],
        "huge": [(SELECT, [2**63])],
    }
    sent = {name: {} for name in tests}
    for name, statements in tests.items():
        for sql, values in statements:
            note(sql, values, sent[name])
    assert repeats(sent) == ["same", "with more rows"]
