# What R, fixest and Matrix do for each operation. The answers match those of trial.py.

trial <- function(run, answer, prepare = function() NULL) list(run = run, answer = answer, prepare = prepare)

vector_answer <- function(values) {
  values <- as.numeric(unname(values))
  values <- values[!is.na(values)]
  c(length(values), sum(abs(values) * (1 + (seq_along(values) - 1) %% 7)), sum(values^2))
}
matrix_answer <- function(x) c(ncol(x), vector_answer(as.matrix(x %*% rep(1, ncol(x)))))
slope <- function(coefficients) coefficients[[request$probe]]
slope_and_error <- function(table) table[request$probe, 1:2]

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

feols_with <- function(...) modelling(
  "fixest::feols",
  if (is.null(request$absorbing)) request$formula else request$absorbing,
  function(text) as.formula(paste("~", text)),
  vcov = "iid", fixef.rm = "none", nthreads = request$cores, notes = FALSE, ...
)
fit_fixest <- feols_with()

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
    predict = predicting(fit_lm),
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
    predict = predicting(fit_fixest)
  ),
  Matrix = list(sparse = of_data(sparse_matrix, matrix_answer))
)
