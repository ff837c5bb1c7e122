"""Puts the model matrix on a scale where arithmetic is safe, and finds columns that others determine.

The solver sees XA in place of X, so its parameters θ give the coefficients Aθ. Numeric columns are centred and
scaled. If the Gram matrix is still poor (year, year² and year³), they are made orthogonal by QR, which judges rank
with twice the digits.
"""

from typing import Any, NoReturn

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats, Integers
from riskfactors.design.encoding import Encoding
from riskfactors.design.groups import Groups
from riskfactors.design.matrix import Matrix
from riskfactors.errors import RiskFactorsError, listing

_POOR = 1e-6
"""A column with less than this share of its square unexplained by earlier columns calls for QR."""
_ROUNDING = 1e-14
_SINGLE_PRECISION = 1e-6
"""Two different variables that agree this closely are one variable, rounded."""


def pilot_rows(count: int, width: int) -> Integers | None:
    """A tenth of a large study's rows, one from each ten in turn, so that no sort order can bias it."""
    if count < max(10_000, 200 * width):
        return None
    tens = np.arange(count // 10)
    return 10 * tens + ((tens * 2_654_435_761 >> 16) & 0xFFFF) * 10 // 0x10000  # a fixed scatter within each ten


def standardise(matrix: Matrix, encoding: Encoding, sets: Groups | None = None) -> Floats:
    """Centre and scale the stored columns in place, and return A.

    A conditional likelihood sees only differences within a set, so there each row loses the set's first row.
    """
    basis = np.eye(matrix.width)
    for at, column in zip(matrix.dense_at, matrix.dense):
        if at == 0 and encoding.intercept:
            continue
        centre = column.sum() / len(column) if encoding.intercept else 0.0
        column -= centre if sets is None else column.take(sets.leaders, mode="wrap")
        with np.errstate(over="ignore"):
            spread = np.sqrt(np.einsum("i,i", column, column) / len(column))
        if not np.isfinite(spread):
            raise RiskFactorsError(f"'{encoding.names[at]}' has values too large to square. Change its units.")
        if spread <= _ROUNDING * abs(centre):
            column.fill(0)
            continue
        column *= 1 / spread
        basis[at, at] = 1 / spread
        basis[0, at] -= centre / spread
    return basis


def column_spreads(matrix: Matrix, encoding: Encoding, weights: Floats | None) -> Floats:
    """Each column's population standard deviation."""
    shares = np.full(len(matrix), 1 / len(matrix)) if weights is None else weights / weights.sum()
    means = matrix.transpose_times(shares)
    variances = means * (1 - means)
    for at, column in zip(matrix.dense_at, matrix.dense):
        variances[at] = (column - means[at]) ** 2 @ shares if column.min() < column.max() else 0
    for at in np.flatnonzero(variances <= 0):
        if at or not encoding.intercept:
            raise RiskFactorsError(f"'{encoding.names[at]}' is constant on the analysed rows. Leave it out.")
    return np.sqrt(np.maximum(variances, 0))


def is_well_conditioned(gram: Floats) -> bool:
    try:
        return bool((Symmetric(gram).pivots() > _POOR * np.diag(gram)).all())
    except np.linalg.LinAlgError:
        return False


def ensure_rank(matrix: Matrix, basis: Floats, encoding: Encoding) -> None:
    """Refuse collinear columns. Make nearly collinear ones orthogonal, changing the matrix and A in place."""
    pilot = pilot_rows(len(matrix), matrix.width)
    if pilot is not None and is_well_conditioned(matrix.take(pilot).gram()):
        return
    gram = matrix.gram()
    if is_well_conditioned(gram):
        return
    indicators = np.setdiff1d(np.arange(matrix.width), matrix.dense_at)
    refuse_dependent(gram, indicators, encoding)
    _orthogonalise(matrix, basis, gram, indicators, encoding)


def refuse_dependent(gram: Floats, columns: Integers, encoding: Encoding) -> None:
    """Name the first of some columns that those before it determine, judging by the Gram matrix."""
    part = gram[np.ix_(columns, columns)]
    scale = np.sqrt(np.diag(part)) + (np.diag(part) == 0)
    unexplained = np.diag(np.linalg.cholesky(part / np.outer(scale, scale) + 1e-12 * np.eye(len(part)))) ** 2
    for i in np.flatnonzero(unexplained < 1e-8)[:1]:
        _refuse(gram, int(columns[i]), columns[:i], encoding)


def _orthogonalise(matrix: Matrix, basis: Floats, gram: Floats, indicators: Integers, encoding: Encoding) -> None:
    at, root = matrix.dense_at, np.sqrt(len(matrix))
    noise = _ROUNDING * np.hypot(1, basis[0, at] * encoding.intercept)
    if len(indicators):
        inverse = np.linalg.inv(gram[np.ix_(indicators, indicators)])
        for j, column in [*zip(at, matrix.dense)] * 2:  # a second pass removes the first one's rounding
            explained = np.zeros(matrix.width)
            explained[indicators] = inverse @ matrix.transpose_times(column)[indicators]
            column -= matrix.times(explained)
            basis[:, j] -= explained
    triangle: Any = np.zeros((len(at), len(at)))
    for rows in matrix.blocks():
        triangle = np.linalg.qr(np.vstack([triangle, matrix.dense[:, rows].T / root]), mode="r")
    seen: set[str] = set()
    for i, j in enumerate(at):
        term = encoding.term_at(j)
        own = {name for code in (term.factors if term else ()) for name in encoding.factors[code].expression.columns}
        if abs(triangle[i, i]) <= max(10 * noise[i], 1e-11 if own & seen else _SINGLE_PRECISION):
            _refuse(gram, int(j), np.concatenate([indicators, at[:i]]), encoding)
        seen |= own
    change = np.linalg.inv(triangle)
    for rows in matrix.blocks():
        matrix.dense[:, rows] = change.T @ matrix.dense[:, rows]
    basis[:, at] = basis[:, at] @ change


def _refuse(gram: Floats, column: int, earlier: Integers, encoding: Encoding) -> NoReturn:
    name, term = encoding.names[column], encoding.term_at(column)
    assert term is not None
    if len(term.factors) > 1 and gram[column, column] == 0:
        raise RiskFactorsError(
            f"No analysed row has the combination '{name}', so '{term.name}' cannot be estimated. "
            "Merge levels, or leave the product out."
        )
    shares = np.linalg.lstsq(gram[np.ix_(earlier, earlier)], gram[earlier, column], rcond=1e-13)[0]
    involved = earlier[np.abs(shares) * np.sqrt(np.diag(gram)[earlier]) > 1e-5 * np.sqrt(gram[column, column])]
    owners = [encoding.term_at(int(j)) for j in involved]
    others = list(dict.fromkeys(owner.name for owner in owners if owner not in (None, term)))
    if not others and term not in owners:
        where = "on the analysed rows" if encoding.intercept else "on the analysed rows, or within every matched set"
        remedy = "Merge that level with another" if len(term.columns) > 1 else "Leave it out"
        raise RiskFactorsError(f"'{name}' is constant {where}, so it has no effect to estimate. {remedy}.")
    remedy = "Leave one of them out" if others else "Give it fewer columns"
    if len(term.factors) > 1:
        remedy = "A combination of levels may have no rows: merge levels, or leave a term out"
    raise RiskFactorsError(
        f"'{term.name}' is collinear with {listing(others) if others else 'itself'}: its column '{name}' can be "
        f"worked out from the others, so their effects cannot be told apart. {remedy}."
    )
