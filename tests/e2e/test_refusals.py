"""Every bad request gets its error, with the cause, and changes nothing."""
import numpy as np

from support.schemas import REQUEST, validated
from support.wire import binary_request, request

UPDATE = {"op": "update", "session": "kt"}
DENSE = {"op": "update", "session": "hedge"}
NAMED = {"op": "update", "session": "named"}
NEW = {"op": "open", "session": "new", "learner": "hedge", "n": 2}

# Wrong whatever the session, so the schema refuses them too: (request, words in the message).
MALFORMED = [
    ({"op": "learn"}, 'unknown op "learn"'),
    ({"op": 3}, "needs op"),
    ({"op": "ping", "id": 1.5}, "id must be"),
    ({"op": "ping", "session": "kt"}, 'no member "session"'),
    ({"op": "stats"}, "needs session"),
    ({"op": "stats", "session": ""}, "1 to 128 bytes"),
    ({"op": "stats", "session": "x" * 129}, "1 to 128 bytes"),
    ({"op": "stats", "session": "a\nb"}, "control characters"),
    ({"op": "stats", "session": "a\x9bb"}, "control characters"),
    ({"op": "import", "session": "new"}, "attachment"),
    ({"op": "auth", "token": 5}, "token must be a string"),
    ({"op": "list", "limit": 1001}, "from 1 to 1000"),
    (UPDATE, "needs a trial"),
    ({**UPDATE, "x": [1, 0], "wnat": []}, 'no member "wnat"'),
    ({**UPDATE, "x": [1, 0], "want": "density"}, "want must be an array"),
    ({**UPDATE, "x": [1, 0], "want": ["densty"]}, '"densty"'),
    ({**UPDATE, "x": [1, 0], "want": [1]}, "strings"),
    ({**UPDATE, "x": [1, 0], "outcome": 1}, "x and outcome"),
    ({**UPDATE, "x": [1, 0], "t": 0}, "t must be"),
    ({**UPDATE, "x": [1, 0], "y": "1"}, "y must be a number"),
    ({**UPDATE, "x": [1, 0], "binary": 1}, "true or false"),
    ({**UPDATE, "x": ["1", 0]}, "x[0] is not a number"),
    ({**UPDATE, "x": [1, True]}, "x[1] is not a number"),
    ({**UPDATE, "x": []}, "x must be an array"),
    ({**UPDATE, "x": 1}, "x must be an array"),
    ({**UPDATE, "x": {"re": [1, 0]}}, "complex x"),
    ({**UPDATE, "x": {"binary": "f16"}}, '"f64"'),
    ({**UPDATE, "x": {"a": "1"}}, '"a" in x'),
    ({**UPDATE, "outcome": -1}, "index from 0"),
    ({**UPDATE, "outcome": 0.5}, "index from 0"),
    ({**DENSE, "loss": [[1, 0], [0, None]]}, "loss[1][1]"),
    ({**NEW, "space": "quantum"}, "classical"),
    ({**NEW, "n": 0}, "n must be"),
    ({**NEW, "n": "2"}, "n must be an integer"),
    ({**NEW, "k": 0}, "k must be"),
    ({**NEW, "eta": 0}, "eta must be a number above 0"),
    ({**NEW, "half_life": -1}, "half_life"),
    ({**NEW, "seed": -1}, "seed"),
    ({**NEW, "center": "yes"}, "center"),
    ({**NEW, "features": "ab"}, "array of names"),
    ({**NEW, "features": ["a", 1]}, "features[1]"),
    ({**NEW, "features": ["a", "a"]}, '"a" twice'),
]

# Well formed, but wrong here: (request, code, words in the message).
UNSERVABLE = [
    ({"op": "ping", "id": "i" * 257}, "bad_request", "256 bytes"),
    ({**UPDATE, "x": [1, 0, 0]}, "bad_request", "x has 3 entries; session kt has n = 2"),
    ({**UPDATE, "x": [0, 0]}, "bad_request", "zero"),
    ({**UPDATE, "x": [None, 1]}, "bad_request", "x[0]"),
    ({**UPDATE, "x": {"re": [1, 0], "im": [0, 1]}}, "bad_request", "complex"),
    ({**UPDATE, "x": {"re": [1, 0], "im": [0]}}, "bad_request", "differ in shape"),
    ({**UPDATE, "x": {"binary": "f64"}}, "bad_request", "needs attachment"),
    ({**UPDATE, "x": {"a": 1, "b": 2}}, "bad_request", "without features"),
    ({**UPDATE, "x": {}}, "bad_request", "empty"),
    ({**UPDATE, "outcome": 2}, "bad_request", "outcome"),
    ({**UPDATE, "outcome": 2 ** 32}, "bad_request", "outcome"),
    ({**UPDATE, "x": [1, 0], "y": 1}, "bad_request", "take y"),
    ({**UPDATE, "x": [1, 0], "want": ["weights"]}, "bad_request", "weights"),
    ({**UPDATE, "x": [1, 0], "t": 1}, "conflict", "number 2"),
    ({**UPDATE, "x": [1, 0], "t": 3}, "conflict", "number 2"),
    ({**DENSE, "loss": [[0, 1], [0, 0]]}, "bad_request", "symmetric"),
    ({**DENSE, "loss": [[2, 0], [0, 0]]}, "bad_request", "[0, 1]"),
    ({**DENSE, "loss": [[1, 0], [0]]}, "bad_request", "loss[1]"),
    ({**DENSE, "loss": [1, 0]}, "bad_request", "matrix"),
    ({**DENSE, "loss": [[1]]}, "bad_request", "1 by 1"),
    ({**NAMED, "x": {"a": 1, "c": 2}}, "bad_request", '"c"'),
    ({**NAMED, "x": {"a": 1}}, "bad_request", 'lacks "b"'),
    ({**NAMED, "x": [1e101, 0]}, "numerical", "1e100"),
    ({"op": "update", "session": "eg", "x": [1, 0], "y": 1e101}, "numerical", "y is 1e+101"),
    ({"op": "predict", "session": "named", "want": ["distance"]}, "bad_request", "score"),
    ({"op": "predict", "session": "new"}, "not_found", "no session new"),
    ({"op": "delete", "session": "new"}, "not_found", "no session new"),
    ({"op": "open", "session": "new"}, "not_found", "give learner and n"),
    ({"op": "open", "session": "new", "learner": "kt"}, "bad_request", "needs n"),
    ({**NEW, "n": 1}, "bad_request", "at least 2"),
    ({**NEW, "learner": "KT"}, "bad_request", "the choices are laplace"),
    ({**NEW, "features": ["a", "b", "c"]}, "bad_request", "3 names"),
    ({**NEW, "eta": 1, "budget": 1}, "bad_request", "budget"),
    ({**NEW, "want": ["distance"]}, "bad_request", "distance"),
    ({**NEW, "learner": "shtarkov"}, "bad_request", "horizon"),
    ({**NEW, "learner": "shtarkov", "horizon": 10 ** 6}, "too_large", "horizon"),
    ({**NEW, "n": 4097}, "too_large", "--max-dimension is 4096"),
    ({**NEW, "n": 10 ** 6 + 1, "space": "classical"}, "too_large", "1000000"),
    ({**NEW, "n": 1159, "want": ["density"]}, "too_large", "binary"),
] + [
    ({"op": "open", "session": "hedge", name: value}, "conflict", f"differs in {name}")
    for name, value in dict(learner="kt", space="complex", features=["a", "b"], n=3, k=2, seed=2,
                            eta=2, horizon=9, budget=9, half_life=9, center=True).items()
]

UNPARSABLE = [b'{"op":', b'["ping"]', b'{"op":"ping"} {}', b'{"op":"ping","op":"ping"}', b"ping",
              b'{"op":"ping","id":1\0}', b'{"op":"\xff"}', b'{"op":"\\\xc3\xa9"}',
              b'{"x":[NaN]}', b'{"x":[1e999]}', b"[" * 5000]


def everything(wire):
    names = [entry["session"] for entry in wire.ask("list")["sessions"]]
    return {name: wire.ask("export", session=name)["bytes"] for name in names}


def test_refusals_name_their_cause_and_change_nothing(wire):
    wire.ask("open", session="kt", learner="kt", n=2)
    wire.ask("open", session="hedge", learner="hedge", n=2, eta=1, seed=1)
    wire.ask("open", session="named", learner="pca", features=["a", "b"])
    wire.ask("open", session="eg", learner="eg", n=2, eta=0.1)
    wire.ask("update", session="kt", x=[1, 2])
    before = everything(wire)

    for sent, _ in MALFORMED:
        assert not REQUEST.is_valid(sent), sent
    for sent, *_ in UNSERVABLE:
        REQUEST.validate(sent)
    for sent, code, words in [(s, "bad_request", words) for s, words in MALFORMED] + UNSERVABLE:
        error = validated(wire.exchange(request(**sent)))["error"]
        assert error["code"] == code and words in error["message"], (sent, error)
    for line in UNPARSABLE:
        assert validated(wire.exchange(line + b"\n"))["error"]["code"] == "bad_json", line
    assert everything(wire) == before


def test_a_refused_attachment_is_skipped_whole(wire):
    wire.ask("open", session="kt", learner="kt", n=2)
    disguised = request("delete", session="kt") * 5000
    x = {"binary": "f64"}
    for words, sent in [
        ("needs 16", request("update", disguised, session="kt", x=x)),
        ("no member", request("update", disguised, session="kt", x=x, typo=1)),
        ("no member", request("ping", disguised)),
        ("x is not", request("update", disguised, session="kt", x=[1, 0])),
        ("not a snapshot", request("import", disguised, session="new")),
        ("not a snapshot", request("import", b"", session="new")),
        ("x[1]", binary_request("update", "x", np.array([1, np.inf]), session="kt")),
    ]:
        assert words in wire.exchange(sent)["error"]["message"]
        assert wire.ask("predict", session="kt")["t"] == 0


def test_nothing_behind_a_refused_trial_is_learned(wire):
    wire.ask("open", session="s", learner="kt", n=2)
    rows = [[1, 0], [0, 0], [0, 1], [1, 1]]
    replies = wire.pipeline([request("update", session="s", x=x, t=t)
                             for t, x in enumerate(rows, 1)], must_succeed=False)
    assert [reply.get("error", {}).get("code") for reply in replies] == [
        None, "bad_request", "conflict", "conflict"]
    assert replies[-1]["error"]["t"] == 1


def test_a_damaged_snapshot_is_not_imported(wire, rng):
    wire.ask("open", session="s", learner="hedge", features=["a", "b"])
    wire.ask("update", session="s", x=[1, 2])
    good = wire.ask("export", session="s")["bytes"]
    flipped = [good[:i] + bytes([good[i] ^ 1 << rng.integers(8)]) + good[i + 1:]
               for i in range(len(good))]
    for bad in [*flipped, good[:-1], good + b"\0"]:
        assert wire.refusal("import", attachment=bad, session="new")["code"] in (
            "bad_request", "too_large")
    assert wire.refusal("import", attachment=good, session="s")["t"] == 1
    assert everything(wire) == {"s": good}
