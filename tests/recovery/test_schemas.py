import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stayhand.recovery.schemas import UnusableSchema, violation


def test_schemas_coerce_nothing_and_quote_nothing():
    schema = {
        "properties": {"n": {"type": "integer", "default": 1}},
        "required": ["n"],
        "additionalProperties": False,
    }
    assert violation(schema, {"n": 1}) is None
    assert violation(schema, {"n": "1"}) == "`n` must be of type integer"
    assert violation(schema, {}) == "`n` is missing"
    assert "obey" not in violation(schema, {"n": 1, "obey me": 1})


def test_a_schema_never_follows_a_reference_out_of_itself(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    with pytest.raises(UnusableSchema):
        violation({"$ref": (tmp_path / "any.json").as_uri()}, 1)
    assert violation({"$defs": {"n": {"type": "string"}}, "$ref": "#/$defs/n"}, 1)


@pytest.mark.parametrize(
    ("pattern", "text", "fits"),
    [
        (r"^[A-Z]{2}\d+$", "de1", False),
        (r"^[A-Z]{2}\d+$", "DE1", True),
        (r"^\p{L}+$", "1", True),
        (r"^(a+)+$", "a" * 99 + "!", True),
    ],
)
def test_a_pattern_is_held_only_where_python_can_do_so_safely(pattern, text, fits):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "pattern": pattern,
        "items": {"$ref": "#"},
    }
    assert (violation(schema, [text]) is None) is fits


NAMES = st.sampled_from("ab")
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "null", "array", "object"])
SCALARS = [None, True, 1, 1.0, 1.5, "a", "b"]
VALUES = [*SCALARS, [], {}, *([x] for x in SCALARS), *({name: x} for name in "ab" for x in SCALARS)]
VALUES += [{"a": value, "b": 1} for value in VALUES]
SCHEMAS = st.recursive(
    st.booleans() | st.fixed_dictionaries({"type": TYPES}),
    lambda inner: (
        st.fixed_dictionaries(
            {},
            optional={
                "type": st.lists(TYPES, min_size=1, unique=True),
                "properties": st.dictionaries(NAMES, inner),
                "required": st.lists(NAMES, unique=True),
                "additionalProperties": inner,
                "items": inner,
            },
        )
        | st.fixed_dictionaries({"anyOf": st.lists(inner, min_size=1, max_size=2)})
        | st.sampled_from([{"enum": ["a", 1]}, {"type": "string", "enum": ["a"]}, {"minimum": 1.2}])
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(SCHEMAS)
def test_the_quick_yes_agrees_with_the_validator(schema):
    validator = jsonschema.Draft202012Validator(schema)
    assert [
        value for value in VALUES if (violation(schema, value) is None) != validator.is_valid(value)
    ] == []


def test_a_plain_schema_loads_no_validator(spawn):
    source = """
        import sys
        from stayhand.recovery.schemas import violation
        text = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}
        schema = {"type": "object", "title": "Pay", "properties": {"to": text}, "required": ["to"]}
        print(violation(schema, {"to": "ada"}), "jsonschema" in sys.modules)
    """
    assert spawn(source).stdout.read() == "None False\n"
