"""AdaptRank: start from what the sources teach, and move only as far as the target's labels support."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from ltrlib.core import checks
from ltrlib.data.ranking_data import RankingData
from ltrlib.models.scaling import Scaling
from ltrlib.rankers.base import NothingToLearn, Ranker
from ltrlib.rankers.lists import Lists
from ltrlib.transfer._softmax import CrossEntropy, Prior, Units, held_out_loss, minimise
from ltrlib.transfer.prior import shipped_weights, source_weights
from ltrlib.transfer.sources import as_sources

N_GROUPS = 10
SHARPNESS = 1.5
# Nothing is known of a user's source, so the labels may overrule it. But a few queries cannot show that a weak
# strength overfits them, so the strength m is tried only with at least 128 / m queries.
SOURCE_STRENGTHS = (128, 32, 8, 2, 0.5)
# The prior is known to carry over from one collection to another. Fewer labelled queries than this only add noise.
PRIOR_STRENGTHS = (512, 128, 32)
FEWEST_QUERIES = 8


class AdaptRank(Ranker):
    """A linear ranker whose weights are a mix of the sources' weights w_s, plus a correction δ of the target's own.

    With K sources, w = Σ a_s w_s + δ minimises

        Σ_q cross entropy(softmax(X_q w), labels of q) + (K/2) Σ (a_s - 1/K)² + (m/2) Σ (σ_j δ_j)²

    where σ_j is feature j's spread within a query. So with no labels, w is the sources' mean. A fit is made for each
    strength m, and they are averaged by how well each predicts labelled queries that it left out.

    Unlike a prior, a source must first agree with the labels. Its w_s is multiplied by r², or by 0 if r < 0, where r is
    the correlation of its scores with those of the target's own first gradient step.

    Parameters
    ----------
    source
        As in `TransRank`. An empty list learns from the target alone.
    strengths
        The values of m. Unset, they run from 128 down to 0.5 as the labels grow, or from 512 to 32 with a prior.
    prior
        Ready-made weights for where `source` is unset: a DataFrame with a row a source and a column a feature.
        Unset, the modern text features have the prior that ships with ltrlib, and other features have none.
        With under eight labelled queries, a prior stands as it is.

    Attributes
    ----------
    coef_, trust_
        The weights w, and how much of each source's own weights they hold: a_s r², or a_s for a prior.
        It is 1/K with no labels, and 0 for a source that the labels contradict.

    Examples
    --------
    >>> import ltrlib
    >>> data = ltrlib.load("simulated-text", features="modern")
    >>> ltrlib.train(AdaptRank(), data.select(["q0"])).ranker.trust_.to_dict()
    {'nfcorpus': 0.25, 'cranfield': 0.25, 'cisi': 0.25, 'cacm': 0.25}
    """

    def __init__(
        self, source: Any = None, strengths: Sequence[float] | None = None, *, prior: pd.DataFrame | None = None
    ) -> None:
        self.source = source
        self.strengths = strengths
        self.prior = prior

    @property
    def needs_labels(self) -> bool:
        return False

    def default_scaling(self) -> str | None:
        return "query" if self.source is None else None  # A prior is for features scaled within each query.

    def for_data(self, data: RankingData, scaling: str) -> Self:
        """A collection that the shipped prior was learned from is left out of its own prior."""
        shipped = shipped_weights(data.feature_names) if self.source is None and self.prior is None else None
        prior = self.prior if shipped is None else shipped.drop(data.name.lower(), errors="ignore")
        if prior is None:
            return self.with_settings({})
        if shipped is not None and scaling == "global":
            raise ValueError("AdaptRank's prior is for scaling='query'. To do without it, pass the source []")
        columns = Scaling(scaling).column_names(data.feature_names)
        return self.with_settings({"prior": _lined_up(prior, columns)})

    def _fit(self, lists: Lists) -> None:
        weights = self._starting_weights(lists)
        has_prior = self.source is None and len(weights) > 0
        n_labelled = lists.weights @ lists.has_pairs
        usual = PRIOR_STRENGTHS if has_prior else [m for m in SOURCE_STRENGTHS if m * max(n_labelled, 1) >= 128]
        strengths = [checks.positive("each strength", m) for m in (usual if self.strengths is None else self.strengths)]
        if not strengths:
            raise ValueError("strengths must hold at least one number")

        if lists.has_pairs.any() and (not has_prior or n_labelled >= FEWEST_QUERIES):
            self.coef_, trust = _adapt(lists.with_pairs(), weights.to_numpy(), strengths, has_prior)
        elif len(weights):
            self.coef_ = weights.mean().to_numpy()
            trust = np.full(len(weights), 1 / len(weights))
        else:
            raise NothingToLearn(
                "all labels are equal within every query, so there is no order to learn. "
                "With no labels, AdaptRank needs a source, or text that was loaded with features='modern'"
            )
        self.trust_ = pd.Series(trust, weights.index, name="trust")

    def _starting_weights(self, lists: Lists) -> pd.DataFrame:
        """A row a source, and a column a feature."""
        if self.source is not None:
            if self.prior is not None:
                raise ValueError("AdaptRank takes a source or a prior, and not both")
            sources = as_sources(self.source, lists)
            for source in sources:
                if "weights" not in source.known:
                    source.known["weights"] = source_weights(source.lists)
            rows = np.reshape([source.known["weights"] for source in sources], (-1, lists.n_features))
            return pd.DataFrame(rows, [source.name for source in sources])
        if self.prior is not None:
            prior = _lined_up(self.prior, lists.names) if lists.names else self.prior
            checks.same_length(prior=prior.columns, features=lists.X.T)
            return prior
        shipped = shipped_weights(lists.names)
        if shipped is None:
            return pd.DataFrame(np.empty((0, lists.n_features)))
        if lists.X.min() < 0 or lists.X.max() > 1:
            raise ValueError("AdaptRank's prior is for features scaled within each query. Use data.normalized()")
        return shipped


def _lined_up(prior: pd.DataFrame, feature_names: Sequence[str]) -> pd.DataFrame:
    if absent := [name for name in prior.columns if name not in feature_names]:
        raise ValueError(f"the prior has weights for {absent}, which are not among the features {list(feature_names)}")
    return prior.reindex(columns=list(feature_names), fill_value=0.0)


def _agreement(units: Units) -> np.ndarray:
    """Each source's r². At w = 0, the loss's Hessian is the covariance of the features within queries."""
    _, gradient, covariance = CrossEntropy(units.lists).around(np.zeros(len(units.basis)))
    directions = np.vstack((-gradient, units.sources))
    products = directions @ covariance @ directions.T
    variances = products.diagonal() + 1e-12  # Scores that do not vary agree with nothing.
    return products[0, 1:].clip(0) ** 2 / (variances[0] * variances[1:])


def _adapt(
    lists: Lists, weights: np.ndarray, strengths: Sequence[float], is_prior: bool
) -> tuple[np.ndarray, np.ndarray]:
    """w and the trust. The two penalties together are one Gaussian prior on w, in units of each feature's spread."""
    units = Units.of(lists, weights)
    members = [np.arange(first, lists.n_queries, N_GROUPS) for first in range(min(N_GROUPS, lists.n_queries))]
    groups = [CrossEntropy(units.lists.take(queries)) for queries in members]
    agreement = 1 if is_prior else _agreement(units)
    sources = (agreement * units.sources.T).T
    share = 1 / max(len(sources), 1)
    centre = share * sources.sum(axis=0)

    fits = []
    trusts = []
    losses = []
    w = centre
    parts = None
    for m in sorted(strengths, reverse=True):  # Each fit starts from the last, which was held more firmly.
        covariance = share * sources.T @ sources + np.eye(len(centre)) / m
        prior = Prior(centre, np.linalg.inv(covariance))
        w, parts = minimise(groups, prior, w, parts)
        fits.append(w)
        trusts.append(share * (1 + sources @ prior.precision @ (w - centre)))
        losses.append(held_out_loss(groups, parts, prior, w))
    belief = softmax(-SHARPNESS * np.array(losses))
    return belief @ fits @ units.basis, agreement * (belief @ trusts)
