"""The learners through the socket: against NumPy on real data, and across restarts."""
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.schemas import validated
from support.wire import array_in, binary_request, request


def spectra(rows):
    """For each row: the eigenvalues before it, its weight along each, and the eigenvalues after."""
    total = np.zeros((rows.shape[1],) * 2)
    values, vectors = np.linalg.eigh(total)
    for x in rows:
        before, along = values, (x @ vectors) ** 2
        total += np.outer(x, x)
        values, vectors = np.linalg.eigh(total)
        yield before, along, np.maximum(values, 0)


@pytest.mark.full
def test_digits_match_a_decomposition_per_trial(wire):
    from scipy.special import softmax, xlogy
    from sklearn.datasets import load_digits
    rows = load_digits().data
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    wanted = {"kt": [], "laplace": [], "hedge": []}
    for t, (before, along, after) in enumerate(spectra(rows), 1):
        entropy = xlogy(t, t) - xlogy(after, after).sum()
        for learner, a in (("kt", 0.5), ("laplace", 1)):
            wanted[learner].append((-along @ np.log((before + a) / (before + a).sum()), entropy))
        wanted["hedge"].append((along @ softmax(-2 * before), after[0]))

    for learner, settings in (("hedge", {"eta": 2}), ("laplace", {}), ("kt", {})):
        wire.ask("open", session=learner, learner=learner, n=64, want=[], **settings)
        replies = wire.pipeline([binary_request("update", "x", x, session=learner) for x in rows])
        assert_allclose([(reply["loss"], reply["best_loss"]) for reply in replies],
                        wanted[learner], rtol=1e-8, atol=1e-7)
        assert all(reply["regret"] <= reply["bound"] + 1e-7 for reply in replies)
    assert round(replies[-1]["regret"], 3) == 98.907


MATRIX = ("real", "complex")
EVERY = (*MATRIX, "classical")

# learner: (its spaces, its kind of classical trial, whether it takes y, settings to try)
LEARNERS = {
    "laplace": (EVERY, "outcome", False, [{}]),
    "kt": (EVERY, "outcome", False, [{}, {"half_life": 9}]),
    "last-step-minimax": (EVERY, "outcome", False, [{}]),
    "shtarkov": (EVERY, "outcome", False, [{"horizon": 50}]),
    "hedge": (EVERY, "loss", False, [{}, {"budget": 5}]),
    "ftl": (EVERY, "loss", False, [{}]),
    "minimax": (EVERY, "loss", False, [{"horizon": 50, "n": 2}]),
    "fpl": (EVERY, "loss", False, [{}]),
    "fpl-fixed": (["real"], None, False, [{"horizon": 50}]),
    "sketch": (["real"], None, False, [{}]),
    "pca": (MATRIX, None, False, [{"k": 2}, {"k": 2, "half_life": 9}]),
    "eg": (EVERY, "x", True, [{}]),
    "winnow": (EVERY, "x", True, [{}]),
    "monitor": (["real"], None, False, [{"baseline": 16}]),
    "blend": (["classical"], "x", True, [{}, {"quantile": 0.9}]),
}


def draw_trial(rng, config):
    _, classical_kind, takes_label, _ = LEARNERS[config["learner"]]
    n, label = config["n"], {"y": rng.choice([-1, 1])} if takes_label else {}
    if config["space"] == "classical":
        value = rng.integers(n) if classical_kind == "outcome" else rng.random(n)
        return {classical_kind: value, **label}
    x = rng.normal(size=n) + (1j * rng.normal(size=n) if config["space"] == "complex" else 0)
    return {"x": x / np.linalg.norm(x), **label}


def assert_same_reply(actual, wanted):
    assert validated(actual).keys() == wanted.keys()
    words = wanted.keys() & {"state", "suspects", "ignored"}
    assert all(actual[field] == wanted[field] for field in words)
    for field in wanted.keys() - words:
        assert_allclose(array_in(actual, field), array_in(wanted, field), atol=1e-6, err_msg=field,
                        equal_nan=wanted[field] is None)


def test_no_learner_is_missing_from_the_table(wire):
    assert wire.choices("open", session="s", learner="?") == LEARNERS.keys()


@pytest.mark.parametrize("learner", LEARNERS)
def test_takes_lists_the_members_that_are_accepted(wire, learner):
    spaces, _, _, variations = LEARNERS[learner]
    for space in spaces:
        opened = wire.ask("open", session=space, learner=learner, space=space,
                          **{"n": 5, **variations[0]})
        x = np.eye(opened["config"]["n"])[0]
        square = x if space == "classical" else np.diag(x)
        trials = {"x": {"x": x}, "outcome": {"outcome": 0}, "loss": {"loss": square},
                  "matrix": {"matrix": square}, "y": {"x": x, "y": 1}}
        assert opened["takes"] == [member for member, trial in trials.items()
                                   if wire.exchange(request("score", session=space, **trial))["ok"]]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_session_goes_on_the_same_after_a_kill_or_a_move(start_daemon, rng, learner):
    spaces, _, _, variations = LEARNERS[learner]
    configs = [{"learner": learner, "space": space, "n": 5, "seed": 3, **settings}
               for space in spaces for settings in variations]
    steady, killed = start_daemon("--ephemeral"), start_daemon()
    with steady.connect() as reference, killed.connect() as wire:
        for name, config in enumerate(configs):
            script = [request("open", session=str(name), **config)]
            script += [request("update", session=str(name), **draw_trial(rng, config))
                       for _ in range(20)]
            reference.pipeline(script)
            wire.pipeline(script)
        acknowledged = [wire.ask("stats", session=str(name)) for name in range(len(configs))]

    killed.kill()
    with steady.connect() as reference, killed.start().connect() as wire:
        for name, config in enumerate(configs):
            name, moved = str(name), f"moved {name}"
            assert wire.ask("stats", session=name) == acknowledged[int(name)]
            snapshot = reference.ask("export", session=name)["bytes"]
            validated(wire.ask("import", session=moved, attachment=snapshot))
            for _ in range(5):
                trial = draw_trial(rng, config)
                wanted = reference.ask("update", session=name, **trial)
                for session in (name, moved):
                    assert_same_reply(wire.ask("update", session=session, **trial), wanted)
