"""The protocol's JSON Schemas, as validators."""
import json

from jsonschema import Draft202012Validator

from support.daemon import ROOT


def _validator(name):
    schema = json.loads((ROOT / "protocol" / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


REQUEST = _validator("request")
REPLY = _validator("reply")


def validated(reply):
    """Returns the reply, having checked its line against the schema."""
    line = {name: value for name, value in reply.items() if name != "bytes"}
    assert not [(error.json_path, error.message[-200:]) for error in REPLY.iter_errors(line)]
    return reply
