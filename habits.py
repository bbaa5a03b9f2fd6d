"""Our spelling of the functions that users of R reach for."""

from typing import NoReturn

_SPELLINGS = {
    **dict.fromkeys(("coef", "coefficients"), "fit.coefficients"),
    **dict.fromkeys(("resid",), "fit.residuals, or wk.residuals(fit, type)"),
    **dict.fromkeys(("lsmeans", "emmip", "interaction_plot"), "wk.emmeans(fit, ...), or wk.plot_fit(fit, a, by=b)"),
    **dict.fromkeys(("TukeyHSD", "pairs", "glht"), 'wk.emmeans(fit, "g").pairs().confint()'),
    **dict.fromkeys(("vcovHC", "vcovCL"), 'wk.vcov(fit, "HC3"), or wk.vcov(fit, cluster="g")'),
    **{name: f"fit.{name}" for name in ("nobs", "sigma", "deviance", "df_residual")},
    "fitted": "fit.fitted_values",
    "contrast": 'wk.emmeans(fit, "g").contrast(...)',
    "AIC": "wk.aic(fit)",
    "BIC": "wk.bic(fit)",
    "logLik": "wk.log_lik(fit)",
    "Anova": "wk.anova(fit, type=2)",
    "manova": 'wk.anova(wk.lm("cbind(y1, y2) ~ ...", data))',
    "coeftest": 'wk.summary(fit, vcov="HC3")',
    "feols": 'wk.lm("y ~ x | g", data)',
    "ols": "wk.lm(formula, data)",
    "glm_nb": 'wk.glm(formula, data, "negative_binomial")',
    "bptest": "wk.bp_test(fit)",
    "dwtest": "wk.dw_test(fit)",
    "avPlots": "wk.plot_added(fit)",
    "crPlots": "wk.plot_partial(fit)",
}


def missing_name(name: str) -> NoReturn:
    advice = f"; write {_SPELLINGS[name]}" if name in _SPELLINGS else ""
    raise AttributeError(f"module 'wilkinson' has no attribute {name!r}{advice}")
