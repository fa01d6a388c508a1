"""The exchanges printed in the manual are what the daemon really says."""
import json
import re

import pytest

from support.daemon import ROOT
from support.schemas import REPLY, REQUEST, validated

# How much a learner holds depends on the compiler, and an instance is random.
UNSTABLE = {"memory", "instance"}


def messages(page):
    """(line, attachment) for each → or ← in the page's text blocks."""
    for block in re.findall(r"```text\n(.*?)```", (ROOT / page).read_text(), re.S):
        for message in re.findall(r"^[→←] ([^→←]*)", block, re.M):
            line, _, digits = message.partition("\n  + ")
            yield re.sub(r"\n *", "", line), bytes.fromhex(digits)


def assert_same(actual, printed):
    if isinstance(printed, dict):
        assert actual.keys() == printed.keys()
        for name in printed.keys() - UNSTABLE:
            assert_same(actual[name], printed[name])
    elif isinstance(printed, list):
        assert len(actual) == len(printed)
        for pair in zip(actual, printed):
            assert_same(*pair)
    else:
        assert type(actual) is type(printed)
        assert actual == (pytest.approx(printed, abs=1e-6) if type(printed) is float else printed)


def test_the_examples_replay(wire):
    script = list(messages("protocol/README.md"))
    assert len(script) > 10
    for (sent, sent_bytes), (printed, printed_bytes) in zip(script[::2], script[1::2]):
        REQUEST.validate(json.loads(sent))
        reply = validated(wire.exchange(sent.encode() + b"\n" + sent_bytes))
        assert reply.pop("bytes", b"") == printed_bytes
        assert_same(reply, json.loads(printed))


def test_the_front_page_exchange_replays(wire):
    script = [line for line, _ in messages("README.md")]
    assert len(script) == 6
    for sent, printed in zip(script[::2], script[1::2]):
        reply, excerpt = wire.exchange(sent.encode() + b"\n"), json.loads(printed.replace(",…", ""))
        assert_same({name: reply[name] for name in excerpt}, excerpt)


def test_the_schema_names_the_daemons_own_choices(wire):
    members = REQUEST.schema["properties"]
    assert wire.choices("open", session="s", space="?") == set(members["space"]["enum"])
    assert wire.choices("open", session="s", want=["?"]) == set(members["want"]["items"]["enum"])
    ops = set()
    for form in REQUEST.schema["oneOf"]:
        rule = form["properties"]["op"]
        for op in rule.get("enum") or [rule["const"]]:
            assert wire.choices(op, nonsense=1) == set(form["propertyNames"]["enum"])
            ops.add(op)
    assert wire.choices("?") == ops
    assert set(members) | {"op"} == set().union(*(wire.choices(op, nonsense=1) for op in ops))


def test_the_reply_schema_has_every_setting_and_field(wire):
    members = REPLY.schema["properties"]
    config, fields = members["config"]["properties"], wire.choices("open", session="s", want=["?"])
    assert set(config) == wire.choices("open", nonsense=1) - wire.choices("stats", nonsense=1)
    assert set(config["want"]["items"]["enum"]) == fields <= set(members)
    assert all(rule["type"] == REQUEST.schema["properties"][name]["type"]
               for name, rule in config.items() if "type" in rule)


def test_the_specification_has_a_row_for_every_name(wire):
    rows = "".join(re.findall(r"^\|.*", (ROOT / "protocol/README.md").read_text(), re.M))
    names = wire.choices("?") | wire.choices("open", session="s", want=["?"])
    names |= set(REPLY.schema["properties"]["config"]["properties"])
    names |= set(REPLY.schema["properties"]["error"]["properties"]["code"]["enum"])
    assert not {name for name in names if f"`{name}`" not in rows}
