# What R and its packages do for each operation. The answers match those of trial.py.

trial <- function(run, answer, prepare = function() NULL) list(run = run, answer = answer, prepare = prepare)

vector_answer <- function(values) {
  values <- as.numeric(unname(values))
  values <- values[!is.na(values)]
  c(length(values), sum(abs(values) * (1 + (seq_along(values) - 1) %% 7)), sum(values^2))
}
matrix_answer <- function(x) c(ncol(x), vector_answer(as.matrix(x %*% rep(1, ncol(x)))))
slope <- function(coefficients) coefficients[[request$probe]]
slope_and_error <- function(table) table[request$probe, seq_along(request$compared)]

# na.omit copies the whole frame even when it drops nothing.
na_action <- if (request$trait == "MISSING") quote(na.omit) else quote(na.pass)

# A function of the data that calls `name` as a user would write it, with the formula as a string.
# `spell` turns the text of the weights and the subset into that function's kind of argument.
modelling <- function(name, formula, spell, ...) {
  call <- as.call(list(str2lang(name), call("as.formula", formula), data = quote(data), ...))
  for (argument in c("weights", "subset")) {
    if (!is.null(request[[argument]])) call[[argument]] <- spell(request[[argument]])
  }
  as.function(c(alist(data = ), call), envir = globalenv())
}
fit_lm <- modelling("lm", request$formula, str2lang, na.action = na_action)
frame_of <- modelling("model.frame", request$formula, str2lang, na.action = na_action)

family <- if (!is.null(request$family)) do.call(request$family, as.list(request$link))
# Under a link that is not canonical, the default tolerance leaves the fifth digit wrong.
tolerance <- if (is.null(request$link)) 1e-8 else 1e-10
fit_glm <- modelling("glm", request$formula, str2lang, family = quote(family), epsilon = tolerance, na.action = na_action)

feols_with <- function(...) modelling(
  if (is.null(family)) "fixest::feols" else "fixest::feglm",
  if (is.null(request$absorbing)) request$formula else request$absorbing,
  function(text) as.formula(paste("~", text)),
  vcov = "iid", fixef.rm = "none", nthreads = request$cores, notes = FALSE, ...
)
fit_fixest <- if (is.null(family)) feols_with() else feols_with(family = quote(family), glm.tol = tolerance)

of_data <- function(run, answer) function(data, sample) {
  force(data)
  trial(function(state) run(data), answer)
}
predicting <- function(fit) function(data, sample) {
  force(data)
  trial(function(model) predict(model, data), vector_answer, function() fit(sample))
}
after_fit <- function(run, answer) function(data, sample) {
  trial(function(fit) run(fit, data), answer, function() fit_lm(data))
}
figure <- function(run) after_fit(run, function(values) values[[1]])
measures <- function(run) after_fit(run, function(values) vapply(values, function(v) sum(v^2), 0))
robust <- function(run) after_fit(run, function(vcov) vcov[request$probe, request$probe])

dense_matrix <- function(data) {
  frame <- frame_of(data)
  model.matrix(attr(frame, "terms"), frame)
}

sparse_matrix <- function(data) {
  frame <- model.frame(as.formula(request$formula)[-2], data, na.action = eval(na_action))
  Matrix::sparse.model.matrix(attr(frame, "terms"), frame, row.names = FALSE)
}

influence_measures <- function(fit, data) {
  shared <- lm.influence(fit, do.coef = FALSE)
  list(hatvalues(fit, shared), rstandard(fit, shared), cooks.distance(fit, shared))
}

deletion_measures <- function(fit, data) {
  shared <- lm.influence(fit)
  list(rstudent(fit, shared), dffits(fit, shared), dfbetas(fit, shared), covratio(fit, shared))
}

TRIALS <- list(
  R = list(
    matrix = of_data(dense_matrix, matrix_answer),
    lm = of_data(fit_lm, function(fit) slope(coef(fit))),
    summary = of_data(function(data) coef(summary(fit_lm(data))), slope_and_error),
    glm = of_data(fit_glm, function(fit) slope(coef(fit))),
    predict = predicting(fit_lm),
    dunnett = figure(function(fit, data) summary(emmeans::contrast(emmeans::emmeans(fit, "A", data = data), "trt.vs.ctrl"))$SE),
    emtrends = figure(function(fit, data) summary(emmeans::emtrends(fit, "A", var = "x1", data = data))$SE),
    terms = figure(function(fit, data) predict(fit, type = "terms")[, "x1"]),
    bp_test = figure(function(fit, data) lmtest::bptest(fit)$statistic),
    dw_test = figure(function(fit, data) lmtest::dwtest(fit)$statistic),
    outlier_test = figure(function(fit, data) car::outlierTest(fit)$rstudent),
    boxcox = figure(function(fit, data) {
      with(MASS::boxcox(exp(y / 4) ~ x1 + x2 + A, data = data, plotit = FALSE), x[which.max(y)] + 1)
    }),
    HC4 = robust(function(fit, data) sandwich::vcovHC(fit, type = "HC4")),
    newey_west = robust(function(fit, data) sandwich::NeweyWest(fit, 4, prewhite = FALSE)),
    manova = figure(function(fit, data) anova(lm(cbind(y, x3) ~ x1 + x2 + A, data))["A", "Pillai"]),
    aov = figure(function(fit, data) summary(aov(y ~ x1 + A + Error(B), data))[["Error: Within"]][[1]][2, "Sum Sq"]),
    influence = measures(influence_measures),
    deletion = measures(deletion_measures),
    HC1 = robust(function(fit, data) sandwich::vcovHC(fit, type = "HC1")),
    HC3 = robust(function(fit, data) sandwich::vcovHC(fit, type = "HC3")),
    cluster = robust(function(fit, data) sandwich::vcovCL(fit, data[[request$cluster]], type = "HC1")),
    # step() refits in its caller's frame, and finds `data` there.
    step = after_fit(function(fit, data) step(fit, trace = 0), function(fit) c(fit$rank, sigma(fit)))
  ),
  fixest = list(
    lm = of_data(feols_with(only.coef = TRUE), slope),
    summary = of_data(function(data) fixest::coeftable(fit_fixest(data)), slope_and_error),
    glm = of_data(fit_fixest, function(fit) slope(coef(fit))),
    predict = predicting(fit_fixest)
  ),
  lme4 = list(
    random = of_data(
      function(data) lme4::lFormula(as.formula(request$formula), data)$reTrms$Zt, function(z) matrix_answer(Matrix::t(z))
    )
  ),
  Matrix = list(sparse = of_data(sparse_matrix, matrix_answer))
)
