"""wilkinson, through its public names and with its default options."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import wilkinson as wk

from ..cases import CLUSTER, PROBE, Case
from . import parquet, startup
from .functions import ANALYSES, FUNCTIONS, Context, computed, save
from .trial import Trial, Workload, matrix_answer, parts_answer, right_side, vector_answer


def _options(case: Case) -> dict[str, Any]:
    return {"weights": case.weights, "subset": case.subset, "contrasts": case.contrasts}


def _fit(case: Case, data: Any) -> wk.Fit:
    if case.family:
        return wk.glm(case.formula, data, case.family, case.link, **_options(case))
    return wk.lm(case.formula, data, **_options(case))


def _slope(coefficients: Any) -> list[float]:
    return [coefficients[PROBE]]


def _matrix(work: Workload) -> Trial:
    case, options = work.case, _options(work.case)
    if hasattr(work.data, "compute"):
        # A Dask frame's matrix is built through the design of a fit.
        return Trial(lambda _: np.asarray(computed(_fit(case, work.data).design.matrix(work.data))), matrix_answer)
    return Trial(lambda _: wk.model_matrix(case.formula, work.data, **options).X, matrix_answer)


def _sparse(work: Workload) -> Trial:
    formula = right_side(work.case.formula)
    return Trial(lambda _: wk.model_matrix(formula, work.data, sparse=True).X, matrix_answer)


def _random(work: Workload) -> Trial:
    def run(_: None) -> list:
        return [term.Z for term in wk.model_matrix(work.case.formula, work.data, random=True).random]

    return Trial(run, lambda blocks: matrix_answer(sparse.hstack(blocks)))


def _parts(work: Workload) -> Trial:
    return Trial(lambda _: [part.X for part in wk.model_matrices(work.case.formula, work.data)], parts_answer)


def _lm(work: Workload) -> Trial:
    return Trial(lambda _: _fit(work.case, work.data), lambda fit: _slope(fit.coefficients))


def _summary(work: Workload) -> Trial:
    def run(_: None) -> tuple:
        # Reading these forces whatever the fit and the summary have put off.
        summary = wk.summary(_fit(work.case, work.data))
        return summary.coefficients, work.case.family or (summary.r_squared, summary.fstatistic)

    return Trial(run, lambda parts: parts[0].loc[PROBE, work.case.compared])


def _predict(work: Workload) -> Trial:
    return Trial(lambda fit: computed(wk.predict(fit, work.data)), vector_answer, lambda: _fit(work.case, work.sample))


def _after(run: Any, answer: Any, work: Workload) -> Trial:
    return Trial(run, answer, lambda: _fit(work.case, work.data))


def _measures(*names: str) -> Any:
    return partial(
        _after,
        lambda fit: [computed(getattr(wk, name)(fit)) for name in names],
        lambda measures: [vector_answer(measure)[-1] for measure in measures],
    )


def _robust(**options: str) -> Any:
    return partial(_after, lambda fit: wk.vcov(fit, **options), lambda vcov: [vcov.loc[PROBE, PROBE]])


def _function(call: Any, answer: Any, work: Workload) -> Trial:
    def prepare() -> Context:
        return Context(wk, work.case.formula, work.data, _fit(work.case, work.data))

    return Trial(lambda context: computed(call(context)), answer, prepare)


def _parquet(work: Workload) -> Trial:
    fit = partial(_fit, work.case)
    folder = parquet.write(work)

    def answer(summary: Any) -> list[float]:
        # Every file holds the same rows, so the slope must be that of one file fitted in memory.
        slope = _slope(summary["Estimate"])
        np.testing.assert_allclose(slope, _slope(fit(work.data).coefficients), rtol=1e-8)
        return slope

    def run(frame: Any) -> Any:
        return wk.summary(fit(frame)).coefficients

    return Trial(lambda _: run(parquet.read(folder)), answer, count_passes=lambda: parquet.passes(run, work.sample))


TRIALS = {
    **{name: partial(_function, call, lambda _: ()) for name, call in FUNCTIONS.items()},
    **{name: partial(_function, call, lambda figure: [figure]) for name, call in ANALYSES.items()},
    "matrix": _matrix,
    "sparse": _sparse,
    "random": _random,
    "parts": _parts,
    "lm": _lm,
    "glm": _lm,
    "summary": _summary,
    "predict": _predict,
    "influence": _measures("hatvalues", "rstandard", "cooks_distance"),
    "deletion": _measures("rstudent", "dffits", "dfbetas", "covratio"),
    "HC1": _robust(type="HC1"),
    "HC3": _robust(type="HC3"),
    "cluster": _robust(type="HC1", cluster=CLUSTER),
    "step": partial(_after, lambda fit: wk.step(fit), lambda fit: [fit.rank, fit.sigma]),
    "plot": partial(_after, lambda fit: save(wk.plot(fit)), lambda _: ()),
    "startup": partial(startup.trial, "wilkinson", "lm({formula!r}, data).coefficients"),
    "parquet": _parquet,
}
