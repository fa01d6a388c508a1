"""The monitor and the blend from Python, through lost replies and other clients' changes."""
import matlunch
import numpy as np
import pytest
from relay import Relay, first
from test_python_client import close, refused
from test_resuming import FAULTS

EXPERTS = ["north", "south", "east"]


def pump(count):
    """Three sensors that follow one speed."""
    rng = np.random.default_rng(4)
    return rng.normal(size=(count, 1)) + 0.05 * rng.normal(size=(count, 3))


def test_a_monitor_names_the_sensor_and_starts_again(client):
    rows = pump(260)
    rows[230:, 1] += 1
    rows[::7, 2] = np.nan
    session = client.open("s", "monitor", features=["volts", "bar", "heat"], baseline=200)
    replies = list(session.stream(rows, want=["expected"]))
    assert (replies[0].state, replies[0].surprise, replies[0].suspects) == ("learning", None, [])
    last = replies[-1]
    assert last.state == "alarm" and last.surprise > last.threshold and last.suspects[0] == "bar"
    assert last.expected.shape == (3,)
    assert session.rebaseline().t == 260
    assert session.update({"volts": 0, "bar": None, "heat": 0}).state == "learning"


def test_a_monitor_of_one_sensor_takes_plain_numbers(client):
    assert client.open("s", "monitor", n=1).learn(pump(30)[:, 0]).t == 30


def test_late_outcomes_and_absent_experts(client):
    session = client.open("s", "blend", features=EXPERTS)
    forms = [{"north": 1, "east": 3}, {"north": 1, "south": None, "east": 3}, [1, np.nan, 3]]
    close([session.forecast("monday", form).forecast for form in forms], 2)
    refused("conflict", session.forecast, "monday", [1, 2, 3])
    refused("bad_request", session.forecast, "tuesday", {"west": 1})
    session.forecast("tuesday", [4, 4, 4])
    refused("bad_request", session.observe, "tuesday", np.nan)
    assert session.observe("tuesday", None).t == 0
    close(session.observe("monday", np.float32(5)).loss, 9)
    refused("not_found", session.observe, "monday", 5)
    assert session.update([1, 2, 3], 2).t == session.t == 2 and session.stats().pending == 0


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("op", ["forecast", "observe", "amend"])
def test_each_op_of_a_blend_is_done_once_through_a_fault(daemon, op, fault):
    with Relay(daemon.port, first(op, fault)) as relay:
        session = matlunch.Client(port=relay.port).open("s", "blend", features=EXPERTS)
        close(session.forecast("monday", [1, 2, 3]).forecast, 2)
        session.amend(add="west", retire=["north"])
        reply = session.observe("monday", 5)
        assert bool(reply.lost) == (op == "observe" and fault.endswith("after"))
        close(reply.total_loss, 9)
        assert session.config["features"] == ["south", "east", "west"]
        assert session.update([1, 2, 3], 2).t == 2


def test_a_lost_reply_does_not_hide_an_unknown_key(daemon):
    with Relay(daemon.port, first("observe", "cut after")) as relay:
        session = matlunch.Client(port=relay.port).open("s", "blend", features=EXPERTS)
        refused("not_found", session.observe, "monday", 5)


def test_a_forecaster_follows_another_clients_amendment(client):
    session = client.open("s", "blend", features=EXPERTS)
    client.open("s").amend(retire="north")
    close(session.forecast("monday", {"south": 1, "east": 3}).forecast, 2)
    client.open("s").amend(add=["west"])
    close(session.forecast("tuesday", {"west": 7}).forecast, 7)
    refused("conflict", session.forecast, "wednesday", [1, 2, 3])
    assert session.observe("monday", 2).t == 1
    refused("conflict", session.update, {"west": 7}, 7)
