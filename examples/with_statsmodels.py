"""A statsmodels GLM on R's design matrix, with R's column names."""

import statsmodels.api as sm

import wilkinson as wk


def poisson(formula, data):
    """The design and the statsmodels result."""
    m = wk.model_matrix(formula, data)
    return m.design, sm.GLM(m.y, m.to_pandas(), sm.families.Poisson(), offset=m.offset).fit(tol=1e-12)


def expected_counts(design, result, newdata):
    m = design.matrix(newdata)
    return result.predict(m.to_pandas(), offset=m.offset)


if __name__ == "__main__":
    design, result = poisson("pulse ~ sex * time", wk.datasets.load("pulse"))
    print(result.summary().tables[1], end="\n\n")
    print(expected_counts(design, result, {"sex": ["F", "M"], "time": ["before", "before"]}).to_string())
