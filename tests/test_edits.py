"""Edits of settings files that people also write."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyload.errors import ParseError
from whyload.formats import frontmatter, json_edit, toml_edit

JSON_TEXTS = [
    "{}\n",
    '{"a": 1}',
    '\ufeff{\r\n\t"a": [1, 2], // é, }\r\n\t"h": {"x": []}\r\n}\r\n',
    '// top\n{\n    "a": "/* no */", /* yes */\n    "h": {\n        "x": [\n            1,\n        ],\n    },\n}',
    '{\n  "a": 1 // last\n}\n',
    "{\n  // nothing yet\n}\n",
]
VALUES = st.recursive(
    st.text() | st.integers() | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.sampled_from(JSON_TEXTS), st.text(min_size=2), VALUES)
def test_putting_a_json_key_and_removing_it_restores_the_bytes(text, key, value):
    edited = json_edit.put(text, [key], value)
    assert json_edit.load(edited) == json_edit.load(text) | {key: value}
    assert json_edit.remove(edited, [key]) == text


@given(st.sampled_from(JSON_TEXTS[2:4]), VALUES)
def test_appending_an_item_and_removing_it_restores_the_bytes(text, item):
    before = json_edit.load(text)["h"]["x"]
    edited = json_edit.append(text, ["h", "x"], item)
    assert json_edit.load(edited)["h"]["x"] == [*before, item]
    assert json_edit.remove(edited, ["h", "x"], len(before)) == text


def test_a_new_json_file_is_indented_as_usual():
    assert json_edit.append("", ["a", "b"], 1) == json.dumps({"a": {"b": [1]}}, indent=2) + "\n"


@pytest.mark.parametrize("editor", [json_edit, toml_edit])
def test_a_value_of_another_type_in_the_way_is_an_error(editor):
    with pytest.raises(ParseError, match="a is not"):
        editor.put('{"a": 1}' if editor is json_edit else "a = 1\n", ["a", "b"], 2)


@given(
    st.sampled_from(["", "# é\nmodel = 'x'  # why\n", '\ufeffa = 1\r\n\r\n[t]\r\nb = "c"\r\n']),
    st.text(),
)
def test_any_text_survives_toml(text, value):
    edited = toml_edit.put(text, ["note"], value)
    assert toml_edit.load(edited) == toml_edit.load(text) | {"note": value}
    nested = toml_edit.put(text, ["servers", "x"], {"command": "y"})
    assert toml_edit.remove(nested, ["servers"]) == text


@given(st.text(min_size=1), st.text())
def test_written_frontmatter_reads_back(description, body):
    page = frontmatter.split(frontmatter.join({"description": description}, body + "\n"))
    assert (page.parse().fields, page.body) == ({"description": description}, body + "\n")
