"""The conditional likelihood of batches of matched sets that have the same number of rows.

Given that a set has m cases, the chance that they are the ones seen is exp(Σ_cases η) / Σ_subsets exp(Σ_subset η).
With T the sum of x over a subset, the score is T_seen − E[T], the information is Var[T], and the gradient of Firth's
penalty is half of E[(T − μ)'V(T − μ)(T − μ)], where μ = E[T] and V is the inverse of the information.

With one case, the subset is one row, and these are sums over rows.

With more, let each row be a case independently, with chance p = expit(η + t). Whatever t is, conditioning on m cases
gives the model above. Choose t so that m cases are expected, and take the chance of exactly m from the characteristic
function, at N frequencies ω = 2πk/N:

    P(m) = Σ_ω e^(−imω) Π_rows z / N,   z = 1 − p + p·e^(iω).

The sum also picks up P(m ± N), and Π z falls like exp(−σ²ω²/2). Both are kept under 1e-17, which takes at most about
30 frequencies for a set of any size; nothing can overflow. Each frequency acts as a component of a mixture, in which
rows are independent with the complex chance q = p·e^(iω)/z. The moments of T are those of that mixture.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.likelihood.base import NOT_ASKED, Evaluation
from riskfactors.likelihood.families import Logit, total


@dataclass
class Batch:
    """Arrays over rows are shaped (size of a set, sets); `x` has the model's columns before those."""

    rows: Integers
    x: Floats
    y: Floats
    offset: Floats | float
    counts: Floats | None
    weights: Floats | None
    """A weight for each set."""

    def predictor(self, theta: Floats) -> Floats:
        return (theta @ self.flat).reshape(self.y.shape) + self.offset

    @property
    def flat(self) -> Floats:
        return self.x.reshape(len(self.x), self.y.size)

    def weigh(self, values: Any, by_count: bool = True) -> Any:
        values = values if self.counts is None or not by_count else values * self.counts
        return values if self.weights is None else values * self.weights

    def leverage(self, x: Floats, covariance: Floats) -> Floats:
        return (np.tensordot(covariance, x, 1) * x).sum(axis=0)

    def evaluate(self, theta: Floats, information: bool) -> Evaluation:
        raise NotImplementedError

    def chances(self, theta: Floats) -> Floats:
        """Each person's chance of being among the set's cases."""
        raise NotImplementedError

    def jeffreys_score(self, theta: Floats, covariance: Floats) -> Floats:
        raise NotImplementedError


class OneCase(Batch):
    def _solve(self, theta: Floats) -> tuple[float, Floats]:
        eta = self.predictor(theta)
        eta -= eta.max(axis=0)
        odds = np.exp(eta)
        whole = (odds if self.counts is None else odds * self.counts).sum(axis=0)
        odds /= whole
        return total((eta * self.y).sum(axis=0) - np.log(whole), self.weights), odds

    def chances(self, theta: Floats) -> Floats:
        return self._solve(theta)[1]

    def _centred(self, chances: Floats) -> Floats:
        return (
            self.x - np.einsum("jis,is->js", self.x, chances if self.counts is None else chances * self.counts)[:, None]
        )

    def evaluate(self, theta: Floats, information: bool) -> Evaluation:
        loglik, chances = self._solve(theta)
        score = self.flat @ self.weigh(self.y - chances).ravel()
        if not information:
            return Evaluation(loglik, score, NOT_ASKED)
        centred = self._centred(chances)
        centred *= np.sqrt(self.weigh(chances))
        centred = centred.reshape(self.flat.shape)
        return Evaluation(loglik, score, centred @ centred.T)

    def jeffreys_score(self, theta: Floats, covariance: Floats) -> Floats:
        chances = self.chances(theta)
        centred = self._centred(chances)
        return np.tensordot(centred, self.weigh(chances * self.leverage(centred, covariance)), 2) / 2


class _Mixture(NamedTuple):
    loglik: float
    shares: Any
    """Each frequency's share of P(m), shaped (frequencies, sets)."""
    q: Any
    """Shaped (frequencies, size, sets)."""
    chances: Floats


class ManyCases(Batch):
    def _count(self, values: Any) -> Any:
        """Sum over the people of each set."""
        return (values if self.counts is None else values * self.counts).sum(axis=-2)

    def _tilt(self, eta: Floats, cases: Floats, people: Floats) -> tuple[Floats, Floats, Floats]:
        """η + t, p and σ², for a t at which about m cases are expected. Newton's steps are held in a bracket."""
        even = np.log(cases / (people - cases))
        low, high, t = even - eta.max(axis=0), even - eta.min(axis=0), even - self._count(eta) / people
        for _ in range(200):
            p = Logit().mean(eta + t)
            variance, excess = self._count(p * (1 - p)), self._count(p) - cases
            far = np.abs(excess) > 0.25 * (1 + np.sqrt(variance))
            if not far.any():
                break
            low, high = np.where(excess < 0, t, low), np.where(excess > 0, t, high)
            stepped = t - excess / variance
            t = np.where(far, np.where((low < stepped) & (stepped < high), stepped, (low + high) / 2), t)
        return eta + t, p, np.nan_to_num(variance)

    def _solve(self, theta: Floats) -> _Mixture:
        cases, people = self._count(self.y), self._count(np.ones_like(self.y))
        eta, p, variance = self._tilt(self.predictor(theta), cases, people)
        # Bernstein's inequality bounds P(m ± N). An odd N avoids ω = π, where z can vanish.
        enough = np.minimum(14 + np.sqrt(169 + 84 * variance), np.maximum(cases, people - cases) + 1)
        points = 2 * np.ceil((enough - 1) / 2) + 1
        last = np.floor(points / np.pi * np.arcsin(np.sqrt(20 / np.maximum(variance, 20))))
        k = np.arange(last.max() + 1)[:, None]
        turned = p * np.exp(2j * np.pi * k / points)[:, None]
        z = turned + Logit().mean(-eta)
        whole = z.prod(axis=1) if self.counts is None else np.exp(self._count(np.log(z)))
        # Frequencies come in conjugate pairs, so half of them are doubled and real parts are taken.
        shares = whole * np.exp(-2j * np.pi * (k * cases % points) / points) * (k <= last) * np.where(k, 2, 1) / points
        chance = shares.real.sum(axis=0)
        shares /= chance
        q = np.divide(turned, z, out=turned)
        independent = Logit().rows(self.y.ravel(), eta.ravel(), self.weigh(np.ones_like(eta)).ravel())[0]
        return _Mixture(independent - total(np.log(chance), self.weights), shares, q, _mix(shares, q))

    def chances(self, theta: Floats) -> Floats:
        return self._solve(theta).chances

    def _means(self, departures: Any) -> Any:
        """E[T] − μ at each frequency, shaped (sets, frequencies, columns)."""
        counted = departures if self.counts is None else departures * self.counts
        x = np.ascontiguousarray(self.x.T)
        real, imaginary = (np.ascontiguousarray(part.transpose(2, 0, 1)) @ x for part in (counted.real, counted.imag))
        return real + 1j * imaginary

    def evaluate(self, theta: Floats, information: bool) -> Evaluation:
        loglik, shares, q, chances = self._solve(theta)
        score = self.flat @ self.weigh(self.y - chances).ravel()
        if not information:
            return Evaluation(loglik, score, NOT_ASKED)
        within = (self.flat * self.weigh(chances - _mix(shares, q * q)).ravel()) @ self.flat.T
        means = self._means(q - chances).reshape(shares.size, len(theta))
        between = ((means.T * self.weigh(shares, by_count=False).T.ravel()) @ means).real
        return Evaluation(loglik, score, within + between)

    def jeffreys_score(self, theta: Floats, covariance: Floats) -> Floats:
        _, shares, q, chances = self._solve(theta)
        spread, leverage = q * (1 - q), self.leverage(self.x, covariance)
        means = self._means(q - chances)
        pulled = means @ covariance
        size = self._count(spread * leverage) + (pulled * means).sum(axis=2).T
        aligned = (pulled @ self.x.transpose(2, 0, 1)).transpose(1, 2, 0)
        by_row = spread * ((1 - 2 * q) * leverage + 2 * aligned) + size[:, None] * (q - chances)
        return self.flat @ self.weigh(_mix(shares, by_row)).ravel() / 2


def _mix(shares: Any, values: Any) -> Floats:
    return np.einsum("ks,kis->is", shares, values).real
