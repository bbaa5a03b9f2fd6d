"""A linear mixed model by REML, with lme4's formulas. The random effects are u = L v, for spherical v."""

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

import wilkinson as wk


def mixed_model(formula, data):
    """The coefficient table, each random term's covariance, and the residual standard deviation."""
    m = wk.model_matrix(formula, data, random=True)
    z, sizes = sparse.hstack([term.Z for term in m.random]), [len(term.columns) for term in m.random]
    xy, df = np.column_stack([m.X, m.y if m.offset is None else m.y - m.offset]), len(m.y) - len(m.columns)

    def factors(theta):
        for size, entries in zip(sizes, np.split(theta, np.cumsum([k * (k + 1) // 2 for k in sizes])), strict=False):
            factor = np.zeros((size, size))
            factor[np.tril_indices(size)] = entries
            yield factor

    def profile(theta):
        """The REML criterion, and the Cholesky factor of [X y]' inverse(V) [X y]."""
        pairs = zip(m.random, factors(theta), strict=True)
        zl = z @ sparse.block_diag([sparse.kron(sparse.identity(len(term.levels)), factor) for term, factor in pairs])
        lu, cross = splu((zl.T @ zl + sparse.identity(zl.shape[1])).tocsc()), zl.T @ xy
        lower = np.linalg.cholesky(xy.T @ xy - cross.T @ lu.solve(cross))
        logs = 2 * np.log(lower.diagonal())
        return np.log(abs(lu.U.diagonal())).sum() + logs[:-1].sum() + df * logs[-1], lower

    start = np.concatenate([np.eye(size)[np.tril_indices(size)] for size in sizes])
    found = optimize.minimize(lambda theta: profile(theta)[0], start, method="Nelder-Mead", tol=1e-7)
    if not found.success:
        raise ArithmeticError(found.message)
    lower = profile(found.x)[1]
    inverse, sigma = np.linalg.inv(lower[:-1, :-1]).T, lower[-1, -1] / np.sqrt(df)
    table = {"Estimate": inverse @ lower[-1, :-1], "Std. Error": sigma * np.linalg.norm(inverse, axis=1)}
    return pd.DataFrame(table, list(m.columns)), [sigma**2 * factor @ factor.T for factor in factors(found.x)], sigma


if __name__ == "__main__":
    random = np.random.default_rng(0)
    subject, day = np.divmod(np.arange(200), 10)
    y = random.normal(size=20)[subject] + random.normal(1, 0.3, 20)[subject] * day + random.normal(size=200)
    print(*mixed_model("y ~ day + (day | subject)", {"y": y, "day": day, "subject": subject}), sep="\n\n")
