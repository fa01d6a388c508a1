"""The command line's settings and fields are those of the protocol's schemas."""
from matlunch.cli import options
from matlunch.cli.stream.vocabulary import FIELDS, SETTINGS
from support.schemas import REPLY, REQUEST

MEMBERS = REQUEST.schema["properties"]
SAMPLES = {"string": ("kt", "kt"), "integer": ("3", 3), "number": ("0.5", 0.5),
           "array": ("2,0.5", [2, 0.5])}
NOT_SETTINGS = {"op", "id", "binary", "session", "instance", "want", "n", "features"}


def test_every_setting_is_a_flag():
    [opening] = [form for form in REQUEST.schema["oneOf"]
                 if form["properties"]["op"].get("const") == "open"]
    assert {row.name for row in SETTINGS} == set(opening["propertyNames"]["enum"]) - NOT_SETTINGS


def test_every_flag_gives_its_setting_the_right_type():
    for row in SETTINGS:
        flag, member = row.name.replace("_", "-"), MEMBERS[row.name]
        if "enum" in member:
            cases = [(f"--{flag}={choice}", choice) for choice in member["enum"]]
        elif member["type"] == "boolean":
            cases = [(f"--{flag}", True), (f"--no-{flag}", False)]
        else:
            text, value = SAMPLES[member["type"]]
            cases = [(f"--{flag}={text}", value)]
        for word, value in cases:
            parsed = getattr(options.parse(["stream", "-", word]), row.name)
            assert parsed == value and type(parsed) is type(value), word


def test_every_field_has_a_row():
    assert set(FIELDS) == set(MEMBERS["want"]["items"]["enum"])
    assert set(FIELDS) <= set(REPLY.schema["properties"])
