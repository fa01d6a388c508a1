"""pandas objects are matched by label, as text, or refused."""
import matlunch
import numpy as np
import pytest
from test_python_client import ROWS, close, kt_density, refused

pytestmark = pytest.mark.full


@pytest.fixture
def pd():
    import pandas
    return pandas


@pytest.fixture
def frame(pd):
    return pd.DataFrame(ROWS[:60], columns=[104, 101, 103, 102], index=range(160, 100, -1))


@pytest.mark.parametrize("named", [True, False])
def test_columns_go_by_label(client, frame, named):
    session = client.open("s", "kt", **{"features": frame.columns} if named else {"n": 4})
    session.learn(frame[:20])
    session.learn(frame[20:40].sort_index(axis=1).rename(columns=str))
    session.learn(row.sort_index() for _, row in frame[40:59].iterrows())
    close(session.update(frame.iloc[59].to_dict()).density, kt_density(ROWS[:60]))

    for bad, cause in ((frame.set_axis(range(4), axis=1), "'0' is unknown"),
                       (frame[[104, 101, 103]], "'102' is missing"),
                       (frame.set_axis([101, "101", 103, 104], axis=1), "more than once")):
        assert cause in refused("bad_request", session.learn, bad).message
        assert cause in refused("bad_request", session.score, bad.iloc[0]).message
    assert session.t == 60


def test_a_frame_of_the_wrong_width_is_not_remembered(client, frame):
    session = client.open("s", "kt", n=4)
    assert "n = 4" in refused("bad_request", session.learn, frame.assign(extra=1)).message
    assert session.learn(frame).t == 60


def test_labels_go_by_index(client, frame):
    labels = frame[101] + 0.1
    for name, y in enumerate([labels, labels[::-1], labels.rename(str).sample(frac=1),
                              labels.to_frame()[::-1], labels.to_numpy()]):
        close(client.open(str(name), "eg", n=4, space="classical").learn(frame, y).best_loss, 0.6)
    session = client.open("s", "eg", n=4, space="classical")
    for bad in (labels.reset_index(drop=True), labels.set_axis([101] * 60), frame):
        refused("bad_request", session.learn, frame, bad)
    assert session.t == 0


def test_a_matrix_goes_by_label_on_both_axes(client, frame):
    session, scatter = client.open("s", "ftl", features=frame.columns), frame.T @ frame
    session.update(loss=scatter.sort_index(axis=1).iloc[::-1])
    quietest = np.linalg.eigh(scatter)[1][:, 0]
    close(session.predict("density").density, np.outer(quietest, quietest))


def test_mixed_types_and_missing_values(client, pd):
    frame = pd.DataFrame({"a": pd.array([2, None], "Int64"), "b": pd.array([None, 3], "Float32"),
                          "c": [True, False], "d": np.array([6, pd.NA], object)})
    session = client.open("s", "eg", features=frame.columns, space="classical")
    close([reply.forecast for reply in session.stream(frame, learn=False)], [3, 1.5])
    close([session.score(row).forecast for _, row in frame.iterrows()], [3, 1.5])
    refused("bad_request", session.update, frame.iloc[0], pd.NA)
    for column in (pd.date_range("2024", periods=2), pd.date_range("2024", periods=2, tz="UTC"),
                   ["on", "off"], pd.to_timedelta([1, 2])):
        assert "column 'c'" in refused("bad_request", session.learn, frame.assign(c=column)).message


def test_sessions_that_learned_other_labels_are_not_paired_by_position(client, frame):
    one, same, other = (client.open(name, "pca", n=4) for name in ("one", "same", "other"))
    for session, rows in (one, frame), (same, frame), (other, frame[sorted(frame.columns)]):
        session.learn(rows)
    for pair in one.merge, one.compare:
        with pytest.raises(matlunch.Error, match="features"):
            pair(other)
    assert one.merge(same).t == 120
