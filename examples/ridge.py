"""Ridge regression on a sparse design, with the penalty on chosen terms only."""

import numpy as np
import pandas as pd
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve

import wilkinson as wk


def ridge(formula, data, penalties):
    """The design and the coefficients. `penalties` maps terms to the weight on their squared coefficients."""
    m = wk.model_matrix(formula, data, sparse=True)
    diagonal = np.zeros(len(m.columns))
    for term, penalty in penalties.items():
        diagonal[m.design.term_columns[term]] = penalty
    beta = spsolve((m.X.T @ m.X + diags_array(diagonal)).tocsc(), m.X.T @ m.y)
    return m.design, pd.Series(beta, list(m.columns))


if __name__ == "__main__":
    design, beta = ridge("weight ~ sex * scale(age)", wk.datasets.load("birthweight"), {"sex:scale(age)": 10})
    print(beta.round(2).to_string(), end="\n\n")
    print(design.matrix({"sex": ["F", "M"], "age": [38, 38]}, sparse=True).X @ beta.to_numpy())
