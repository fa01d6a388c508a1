"""A scikit-learn estimator that learns in the daemon. It needs `pip install matlunch[sklearn]`."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

import numpy as np
from sklearn.decomposition import IncrementalPCA
from sklearn.utils import validation

from .client import Client
from .holder import Holder
from .private import PrivateClient
from .session import Session

if TYPE_CHECKING:
    from .arrays import Array

BLOCK_NUMBERS = 1 << 22


class PCA(IncrementalPCA):  # type: ignore[misc]
    """Stands in for IncrementalPCA, with the exact result of batch PCA however the rows come.

    n_components  None or the number of features gives them all
    client        the daemon that learns; by default a private one, from matlunch.local()
    session       the name under which other clients can use the model. `fit` replaces that session
                  in one step, and `partial_fit` adds to it. The components then have the
                  session's signs, not scikit-learn's. By default the session is unnamed, and is
                  deleted with the estimator.
    whiten, copy, batch_size
                  as for IncrementalPCA. The result does not depend on the last two.

    Every row is learned, outliers too. `transform` needs no daemon. A pickle holds a snapshot, so
    that `partial_fit` can go on from it, and the client's address but never its token.
    """

    _parameter_constraints = {**IncrementalPCA._parameter_constraints,
                              "client": [Client, None], "session": [str, None]}

    def __init__(self, n_components: int | None = None, client: Client | None = None,
                 session: str | None = None, *, whiten: bool = False, copy: bool = True,
                 batch_size: int | None = None) -> None:
        super().__init__(n_components, whiten=whiten, copy=copy, batch_size=batch_size)
        self.client, self.session = client, session

    def fit(self, X: Any, y: object = None) -> PCA:
        """Learns the rows of X from nothing."""
        self.__dict__.pop("_holder", None)
        X = self._checked(X, is_first=True)
        holder = Holder()
        self._learn(holder.open(self.client, None, **self._settings()), X)
        if self.session is not None:
            holder.publish(self.session)
        self._holder = holder
        return self

    def partial_fit(self, X: Any, y: object = None, check_input: bool = True) -> PCA:
        """Learns the rows of X on top of those before. They are always checked."""
        is_first = not hasattr(self, "_holder")
        X = self._checked(X, is_first)
        holder = Holder() if is_first else self._holder
        self._learn(holder.open(self.client, self.session, **self._settings()), X)
        self._holder = holder
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __getstate__(self) -> dict[str, Any]:
        """A private daemon will not outlive this process, so a copy starts its own."""
        state = dict(super().__getstate__())
        return {**state, "client": None} if isinstance(self.client, PrivateClient) else state

    def _checked(self, X: Any, is_first: bool) -> Any:
        self._validate_params()
        # scikit-learn 1.6 turned the method into a function.
        validate = getattr(validation, "validate_data", None) or type(self)._validate_data
        X = validate(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=is_first)
        n = X.shape[1]
        k = int(self.n_components or n)
        if k > n:
            raise ValueError(f"n_components={k} must be at most n_features={n}")
        if not is_first and k != self.n_components_:
            raise ValueError(f"n_components was {self.n_components_} and is now {k}; call fit to "
                             "start again")
        self.n_components_: int = k
        self.batch_size_ = self.batch_size or max(1, BLOCK_NUMBERS // n)
        return X

    def _settings(self) -> dict[str, Any]:
        """`pca` needs n >= 2 and k < n. So a single feature gets a column of zeros beside it, and
        the last of n components is found as the one that is orthogonal to the others."""
        n = max(self.n_features_in_, 2)
        is_named = self.session is not None and n == self.n_features_in_
        return {"learner": "pca", "n": n, "k": min(self.n_components_, n - 1), "space": "real",
                "center": True,
                "features": getattr(self, "feature_names_in_", None) if is_named else None}

    def _blocks(self, X: Any) -> Iterator[Array]:
        for start in range(0, X.shape[0], self.batch_size_):
            block = X[start:start + self.batch_size_]
            block = block.toarray() if hasattr(block, "toarray") else block
            yield block if X.shape[1] > 1 else np.pad(block, [(0, 0), (0, 1)])

    def _learn(self, session: Session, X: Any) -> None:
        for setting in {"scale", "half_life"} & session.config.keys():
            raise ValueError(f"session {session.name} has a {setting}, which this estimator cannot "
                             "describe; call fit to replace it")
        found = session.learn(self._blocks(X), live=False, outliers="learn",
                              want=["components", "mean", "covariance"])
        n, k, count = self.n_features_in_, self.n_components_, found.t
        components = found["components"] if n > 1 else np.ones((1, 1))
        squares, rest = np.maximum(found["variances"], 0) * count, max(found["best_loss"], 0)
        if len(components) < k:
            last = np.linalg.qr(components.T, mode="complete")[0][:, -1]
            components, squares = np.vstack([components, last]), np.append(squares, rest)
        if self.session is None:  # or the signs must be those that other clients project on
            largest = components[np.arange(k), np.abs(components).argmax(axis=1)]
            components = components * np.sign(largest)[:, None]
        # Whitening divides by each variance, even one past the rank of the rows.
        is_real = (squares > 0) & (np.arange(k) < count - 1)
        least = np.finfo(float).eps * min(squares[is_real], default=0) + np.finfo(float).tiny

        self.n_samples_seen_ = count
        self.mean_ = found["mean"][:n].copy()
        self.var_ = found["covariance"].diagonal()[:n].copy()
        self.components_ = components.copy()
        self.singular_values_ = np.sqrt(squares)
        self.explained_variance_ = np.where(is_real, squares, least) / max(count - 1, 1)
        self.explained_variance_ratio_ = squares / (self.var_.sum() * count or 1)
        left = min(count, n) - k
        self.noise_variance_ = rest / (count - 1) / left if left > 0 else 0.0
