"""matlunch.estimators.PCA against scikit-learn's own PCA, and its checks of an estimator."""
import copy
import gc
import pickle
import shutil
import subprocess
import sys

import matlunch
import numpy as np
import pandas as pd
import pytest
from matlunch.estimators import PCA
from scipy import sparse
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support.daemon import BUILD, ROOT
from test_python_client import close, refused

WINE = load_wine()
ROWS = WINE.data


@pytest.fixture(autouse=True)
def daemon_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD), prepend=":")


def agree(ours, rows, **options):
    """IncrementalPCA is exact when it has all the rows at once."""
    theirs = decomposition.IncrementalPCA(ours.n_components, batch_size=len(rows), **options)
    theirs.fit(rows)
    for name in (name for name in vars(theirs) if name.endswith("_") and name != "batch_size_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-8,
                                   equal_nan=False, err_msg=name)
    close(ours.transform(rows), theirs.transform(rows), 1e-5)


@pytest.mark.parametrize("k, n", [(3, 13), (None, 13), (13, 13), (None, 2), (None, 1)])
def test_any_batches_give_the_exact_answer(k, n):
    rows, ours = ROWS[:, :n], PCA(k)
    for part in np.split(rows, [1, 3, 90]):
        ours.partial_fit(part)
    agree(ours, rows)
    agree(PCA(k, whiten=True, batch_size=50).fit(sparse.coo_matrix(rows)), rows, whiten=True)
    if k != 3:
        close(ours.inverse_transform(ours.transform(rows)), rows, 1e-8)


def test_an_outlier_is_learned_like_any_row():
    rows = np.vstack([ROWS[:, :4], [1e5, 0, 0, 0]])
    agree(PCA(2).fit(rows), rows)


def test_scikit_learns_own_checks():
    check_estimator(PCA())


def test_a_copy_goes_on_by_itself(client):
    with matlunch.local() as private:
        originals = [PCA(2, each).fit(ROWS[:100]) for each in (None, client, private)]
        saved = pickle.dumps(originals)
    for each in [*pickle.loads(saved), copy.deepcopy(originals[1]), *originals[:2]]:
        agree(each.partial_fit(ROWS[100:]), ROWS)

    orphan = pickle.loads(pickle.dumps(originals[2]))
    agree(orphan, ROWS[:100])
    refused("not_found", orphan.partial_fit, ROWS)


def test_a_search_leaves_no_sessions_behind(client):
    pipeline = make_pipeline(StandardScaler(), PCA(client=client), LogisticRegression())
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 4]}, cv=2).fit(ROWS, WINE.target)
    assert search.best_params_ == {"pca__n_components": 4} and clone(pipeline)[1].client is client
    del search
    gc.collect()
    assert not list(client.sessions())


def test_a_named_session_is_there_for_other_clients(client):
    frame = pd.DataFrame(ROWS, columns=WINE.feature_names)
    PCA(2, client, "wine").fit(frame[:20])
    scorer = client.open("wine")
    PCA(2, client, "wine").fit(frame[:100])
    ours = PCA(2, client, "wine").partial_fit(frame[100:]).set_output(transform="pandas")
    projected = ours.transform(frame)
    assert list(projected) == ["pca0", "pca1"] and ours.n_samples_seen_ == len(ROWS)
    close(abs(scorer.score(frame, want="projection").projection), abs(projected), 1e-6)
    with pytest.raises(ValueError, match="feature names"):
        ours.partial_fit(frame[frame.columns[::-1]])

    client.open("fading", "pca", n=13, k=2, half_life=9)
    with pytest.raises(ValueError, match="half_life"):
        PCA(2, client, "fading").partial_fit(ROWS)


@pytest.mark.plain
def test_it_runs_from_a_pip_install(tmp_path):
    source = shutil.copytree(ROOT / "clients/python", tmp_path / "source")
    subprocess.run([sys.executable, "-m", "pip", "--isolated", "--no-cache-dir", "install",
                    "--no-index", "--no-build-isolation", "--no-deps", "--no-compile",
                    "--target", tmp_path / "site", source], check=True, capture_output=True)
    shutil.rmtree(source)
    program = ("from matlunch.estimators import PCA; model = PCA(1).fit([[0, 0], [6, 8]]);"
               "print(model.transform([[6, 8]]).round(9))")
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path / "site", text=True,
                          env={"PATH": str(BUILD)}, capture_output=True)
    assert (done.stdout, done.stderr) == ("[[5.]]\n", "")


@pytest.mark.parametrize("seed", range(6))
def test_it_projects_as_other_clients_of_its_session_do(client, seed):
    rows = np.random.default_rng(seed).normal(size=(100, 5))
    ours = PCA(3, client, "s").fit(rows)
    close(ours.transform(rows), client.open("s").score(rows, want="projection").projection)


def test_whitening_more_features_than_rows_stays_finite():
    white = PCA(whiten=True).fit_transform(np.random.default_rng(0).normal(size=(10, 30)))
    close(white.std(axis=0, ddof=1), [1] * 9 + [0] * 21, 1e-5)


def test_small_variances_beside_a_huge_one_are_kept():
    signs = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    variances = PCA().fit(signs * [1e9, 1, 0.01]).explained_variance_
    close(variances / [1e18, 1, 1e-4], [4 / 3] * 3)
