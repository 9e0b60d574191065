import pytest
from tree_sitter import Parser

from audits.core.policy import shell
from audits.core.policy.shell import parse


@pytest.mark.parametrize("start", ["{", "echo {", "echo {12", "echo {..", "echo {1..2"])
@pytest.mark.parametrize("character", ["日", "\U0010ffff"])
def test_the_grammar_is_given_no_wide_character_where_it_looks_for_a_digit(monkeypatch, start, character):
    # Whether one crashes it depends on the layout of memory, so waiting for a crash would prove little.
    class CheckedParser:
        def __init__(self, language):
            self.parser = Parser(language)

        def parse(self, source):
            assert source.isascii()
            return self.parser.parse(source)

    monkeypatch.setattr(shell, "Parser", CheckedParser)
    assert parse.__wrapped__(start + character).text == start + character


@pytest.mark.parametrize("word", ["{é,b}", "{日本,語}.txt", "{1😀,b}", "'{é}'", '"{1..é}"'])
def test_words_keep_the_characters_after_a_brace(word):
    first, second = parse(f"echo {word} && rm é").parts
    assert first.text == f"echo {word}"
    assert first.argv == ("echo", word.strip("'\""))
    assert second.argv == ("rm", "é")


def test_a_range_is_still_seen():
    assert parse("echo {1..9} é").features == {"braces"}


@pytest.mark.parametrize("between", ["\n", " # why\n", "\n\n# why\n", " \\\n\n"])
def test_the_line_after_a_long_pipeline_is_a_command_of_its_own(between):
    script = parse(f"a | b | c{between}d e && f\n" * 3)
    assert [part.argv for part in script.parts] == [("a",), ("b",), ("c",), ("d", "e"), ("f",)] * 3
    assert "error" not in script.features
