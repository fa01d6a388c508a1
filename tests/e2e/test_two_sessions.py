"""merge, compare and import with replace, and the scale that the first two convert."""
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.schemas import validated
from support.wire import array_in, binary_request, request


def learn(wire, name, rows, **settings):
    """Returns its snapshot."""
    wire.ask("open", session=name, want=[], **{"learner": "pca", "n": rows.shape[1], **settings})
    wire.pipeline([binary_request("update", "x", rows, session=name, rows=len(rows))])
    return wire.ask("export", session=name)["bytes"]


def test_scale_is_a_setting_like_any_other(daemon, wire):
    settings = dict(session="s", learner="pca", n=3, scale=[0.1, 1, 1e30])
    config = validated(wire.ask("open", **settings))["config"]
    daemon.kill()
    with daemon.start().connect() as again:
        assert config["scale"] == settings["scale"]
        assert again.ask("open", session="s", **config)["config"] == config
        assert not again.ask("open", session="s", scale=settings["scale"])["created"]
        again.ask("open", session="unscaled", learner="pca", n=3)
        for session, scale in [("s", [1, 1, 1e30]), ("s", [0.1, 1]), ("s", [1] * 1000),
                               ("unscaled", [1, 2, 3])]:
            assert "differs in scale" in again.refusal("open", session=session,
                                                       scale=scale)["message"]
        for scale, words in [([1, 2], "2 numbers"), ([1, 0, 1], "above 0"), ([], "above 0"),
                             ([1, None, 1], "above 0"), (1, "array")]:
            error = again.refusal("open", **{**settings, "session": "new", "scale": scale})
            assert error["code"] == "bad_request" and words in error["message"], error


def test_a_merge_matches_features_by_name_and_is_stored_once(daemon, wire, rng):
    first, second = rng.normal(size=(30, 3)), rng.normal(size=(20, 3)) * [1, 5, 25] + 1
    learn(wire, "s", first, features=list("abc"), scale=[1, 2, 4])
    other = learn(wire, "other", second[:, [2, 0, 1]], features=list("cab"), scale=[9, 9, 1])
    assert validated(wire.ask("merge", session="s", attachment=other, t=31))["t"] == 50
    daemon.kill()
    with daemon.start().connect() as again:
        assert again.refusal("merge", session="s", attachment=other, t=31)["t"] == 50
        assert again.ask("list", after="other")["sessions"][0]["t"] == 50
        reply = validated(again.ask("predict", session="s", want=["mean", "covariance"]))
    both = np.r_[first, second]
    assert_allclose(reply["mean"], both.mean(0))
    assert_allclose(reply["covariance"], np.cov((both / [1, 2, 4]).T, bias=True))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("space", ["real", "complex"])
def test_a_comparison_gives_the_directions_that_changed(wire, rng, space, binary):
    rows = rng.normal(size=(2, 40, 4, 2)) @ [1, 1j if space == "complex" else 1]
    before, other = (learn(wire, name, x, space=space, k=2) for name, x in zip("ab", rows))
    reply = validated(wire.ask("compare", session="a", attachment=other, binary=binary))
    centred = rows - rows.mean(1, keepdims=True) if space == "real" else rows
    own, others = (x.T @ x.conj() / np.linalg.norm(x) ** 2 for x in centred)
    changes, directions = array_in(reply, "changes"), array_in(reply, "directions")
    assert_allclose(changes, sorted(np.linalg.eigvalsh(others - own), key=abs)[:-3:-1])
    assert_allclose((others - own) @ directions.T, directions.T * changes, atol=1e-12)
    assert ("frechet" in reply) == (space == "real") and 0 < reply["fidelity"] < 1
    assert wire.ask("export", session="a")["bytes"] == before


@pytest.mark.parametrize("op", ["merge", "compare"])
def test_a_snapshot_that_does_not_match_is_refused_with_the_cause(wire, rng, op):
    rows, names = rng.normal(size=(9, 3)), list("abc")
    good = learn(wire, "s", rows, features=names)
    wire.ask("open", session="monitor", learner="monitor", features=names)
    for snapshot, words in [
        (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "damaged"),
        (b"", "not a snapshot"),
        (learn(wire, "narrow", rows[:, :2], features=names[:2]), "n = 2"),
        (learn(wire, "unnamed", rows), "only one"),
        (learn(wire, "renamed", rows, features=list("abd")), 'lacks "c"'),
        (learn(wire, "uncentred", rows, features=names, center=False), "cent"),
        (wire.ask("export", session="monitor")["bytes"], "monitor"),
    ]:
        error = wire.refusal(op, session="s", attachment=snapshot)
        assert error["code"] == "bad_request" and words in error["message"], error
    assert "monitor" in wire.refusal(op, session="monitor", attachment=good)["message"]
    assert wire.ask("export", session="s")["bytes"] == good


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_replacement_is_stored_whole_or_not_at_all(daemon, wire, rng, is_loaded):
    new = learn(wire, "new", rng.normal(size=(7, 5)), learner="kt")
    learn(wire, "s", rng.normal(size=(9, 3)))
    instance = wire.ask("stats", session="s")["instance"]
    daemon.kill()
    with daemon.start().connect() as again:
        spoilt = new[:-1] + bytes([new[-1] ^ 1])
        again.refusal("import", session="s", attachment=spoilt, replace=True)
        assert again.refusal("import", session="s", attachment=new, replace=False)["t"] == 9
        assert not is_loaded or again.ask("stats", session="s")["instance"] == instance
        reply = validated(again.ask("import", session="s", attachment=new, replace=True))
        assert not reply["created"] and reply["instance"] != instance
        assert again.ask("import", session="absent", attachment=new, replace=True)["created"]
    daemon.kill()
    with daemon.start().connect() as again:
        assert again.ask("list", after="new")["sessions"] == [
            {"session": "s", "learner": "kt", "n": 5, "t": 7}]
        assert again.ask("export", session="s", instance=reply["instance"])["bytes"] == new
        assert again.refusal("update", session="s", outcome=0, t=10)["code"] == "conflict"


def test_a_scorer_never_finds_a_replaced_session_missing(daemon, wire, rng):
    snapshots = [learn(wire, name, rng.normal(size=(count, 3))) for name, count in
                 (("s", 10), ("other", 20))]
    swaps = [request("import", snapshot, session="s", replace=True) for snapshot in snapshots * 50]
    with daemon.connect() as scorer:
        swapper, seen = threading.Thread(target=wire.pipeline, args=[swaps]), set()
        swapper.start()
        while swapper.is_alive():
            seen.add(scorer.ask("score", session="s", x=[1, 2, 3])["t"])
        assert seen <= {10, 20} and scorer.ask("score", session="s", x=[1, 2, 3])["t"] == 20
