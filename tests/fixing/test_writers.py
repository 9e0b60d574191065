import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audits.core.fixes.edits import Edit
from audits.fixing import apply_edits, apply_to_bytes
from audits.reading import InputError


def edited(name, text, *edits):
    return apply_edits(text, [Edit(name, *edit) for edit in edits])


@pytest.mark.parametrize(
    ("old", "edit", "new"),
    [
        ('{\n\t"a": 1 // why\n}', (("b", "c"), "set", 2), '{\n\t"a": 1, // why\n\t"b": {\n\t\t"c": 2\n\t}\n}'),
        ('{\n  "a": 1,\n}\n', (("b",), "set", 2), '{\n  "a": 1,\n  "b": 2,\n}\n'),
        ('{"a":{"b":1}}', (("a", "c"), "set", [2]), '{"a":{"b":1, "c": [2]}}'),
        ('{ // top\n  // a\n  "a": 1\n}', (("b",), "prepend", 2), '{ // top\n  "b": 2,\n  // a\n  "a": 1\n}'),
        ('{"a": [\n  "x",\n  "y" // why\n]}', (("a", "y"), "remove"), '{"a": [\n  "x"\n  // why\n]}'),
        ('{"a": ["x", "y", "z"]}', (("a", "y"), "replace", ["z", "p", "q"]), '{"a": ["x", "p", "q", "z"]}'),
        ('{"a": [\n  "x"\n]}', (("a", "x"), "remove"), '{"a": []}'),
        ('{"a": ["x"]}', (("a",), "add", ["x", "y"]), '{"a": ["x", "y"]}'),
        ('{"a": 1, "a": 2}', (("a",), "set", 3), '{"a": 1, "a": 3}'),
        ('{"a": [1,], /* , */ }', ((), "drop-trailing-commas"), '{"a": [1] /* , */ }'),
        ("", (("a",), "set", 1), '{\n  "a": 1\n}\n'),
        ('\ufeff{\r\n  "a": 1,\n  "b": 1\r\n}', (("c",), "set", 1), '\ufeff{\r\n  "a": 1,\n  "b": 1,\r\n  "c": 1\r\n}'),
    ],
)
def test_json_keeps_its_layout(old, edit, new):
    assert edited("a.json", old, edit) == new


_KEYS = st.sampled_from(["a", "b", "c", 'é"/,'])
_VALUES = st.recursive(
    st.integers(0, 9) | _KEYS, lambda inner: st.dictionaries(_KEYS, inner) | st.lists(inner), max_leaves=5
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(_KEYS, _VALUES), _KEYS, _VALUES, st.sampled_from([None, 0, 4, "\t"]))
def test_json_changes_only_the_key(data, key, value, indent):
    text = json.dumps(data, indent=indent)
    assert list(json.loads(edited("a.json", text, ((key,), "set", value))).items()) == list(
        (data | {key: value}).items()
    )
    if key in data:
        del data[key]
        assert json.loads(edited("a.json", text, ((key,), "remove"))) == data


def test_toml_keeps_comments_and_puts_a_top_key_above_the_tables():
    old = "# ours\r\na = 'x'  # why\r\n\r\n[t]\r\nlist = ['p', 'q']\r\n"
    new = edited("a.toml", old, (("a",), "set", "y"), (("b",), "set", 1), (("t", "list", "p"), "remove"))
    assert tomllib.loads(new) == {"a": "y", "b": 1, "t": {"list": ["q"]}}
    assert new.startswith("# ours\r\na = 'y'  # why\r\nb = 1\r\n")
    assert new.count("\n") == new.count("\r\n")


def test_yaml_keeps_comments_and_blocks():
    old = "job:\n  with:\n    a: 'x' # why\n    text: |\n      one\n\n  # next\n  other: 1\n"
    edits = [
        (("job", "with", "a"), "set", "on"),
        (("job", "with", "text"), "set", "two\n"),
        (("job", "with", "b"), "set", "y"),
    ]
    assert edited("a.yml", old, *edits, (("job", "other"), "remove")) == (
        'job:\n  with:\n    a: "on" # why\n    text: |\n      two\n    b: y\n\n  # next\n'
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding(encoding):
    text = '{"name": "Café München", "a": %s}'
    assert apply_to_bytes((text % 1).encode(encoding), [Edit("a.json", ("a",), "set", 2)]) == (text % 2).encode(
        encoding
    )


@pytest.mark.parametrize(
    ("name", "text", "edit"),
    [
        ("a.json", '{"a": ["x"]}', (("a", "gone"), "remove")),
        ("a.json", '{"a": "x"}', (("a",), "set", "__NOT_KEPT__")),
        ("a.yml", "a: &shared {b: 1}\nc: *shared\n", (("c", "b"), "set", 2)),
        ("a.rules", 'prefix_rule(pattern=["git"], decision="forbidden")\n', ((1, "git"), "remove")),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(name, text, edit):
    with pytest.raises(InputError, match="does not fit"):
        edited(name, text, edit)
