# Fits each model of a file of JSON lines, for differential.py: Rscript differential.R MODELS ANSWERS
#
# Where wilkinson departs from R on purpose, R fits the model again with that one rule changed, and
# names the rule. A difference is excused only if wilkinson then agrees with that second fit in full.
library(splines)
library(jsonlite)
options(warn = -1)
family <- NULL

column <- function(spec) {
  if (is.null(spec$levels)) spec$values else factor(spec$values, spec$levels, ordered = spec$ordered)
}

fit_terms <- function(terms, data, options) {
  call <- call(if (is.null(family)) "lm" else "glm", formula = terms, data = data)
  if (!is.null(family)) call[c("family", "control")] <- list(family, list(maxit = 100))
  for (name in setdiff(names(options), "contrasts")) call[[name]] <- str2lang(options[[name]])
  call$contrasts <- options$contrasts
  fit <- eval(call)
  if (is.null(family)) return(fit)
  # R's covariance is that of the iteration before the last.
  call$etastart <- replace(rep(0, nrow(data)), as.integer(names(fit$fitted.values)), fit$linear.predictors)
  eval(call)
}

describe <- function(fit, rename = identity) {
  X <- model.matrix(fit)
  kept <- !is.na(coef(fit))
  table <- anova(fit)[if (is.null(family)) TRUE else -1, ]
  weighted <- X[, kept, drop = FALSE] * sqrt(if (is.null(weights(fit))) 1 else weights(fit))
  lapply(c(if (!is.null(family)) list(family = family), list(
    columns = rename(as.character(colnames(X))), rows = as.integer(rownames(X)) - 1, X = c(X),
    coefficients = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))), terms = rownames(table),
    df = table$Df, squares = if (is.null(family)) table$`Sum Sq` else table$Deviance,
    condition = if (any(kept)) kappa(scale(weighted, FALSE), exact = TRUE) else 1
  )), I)
}

# Each departure takes R's terms and returns them as wilkinson reads them.

skip_missing <- function(terms, data) {
  reads <- function(call) any(all.names(call) %in% names(learners)) && anyNA(data[all.vars(call)])
  if (any(vapply(as.list(attr(terms, "variables"))[-1], reads, NA))) environment(terms) <- list2env(learners)
  terms
}

learners <- list(
  mean = function(x) base::mean(x, na.rm = TRUE),
  sd = function(x) stats::sd(x, na.rm = TRUE),
  median = function(x) stats::median(x, na.rm = TRUE),
  poly = function(x, ...) stats::poly(x[!is.na(x)], ...)[match(seq_along(x), which(!is.na(x))), , drop = FALSE]
)

forget_removed <- function(terms, data) {
  variables <- attr(terms, "variables")
  used <- if (length(labels(terms))) which(rowSums(attr(terms, "factors")) > 0)
  removed <- setdiff(seq_len(length(variables) - 1), c(attr(terms, "response"), attr(terms, "offset"), used))
  if (length(removed)) {
    variables[removed + 1] <- list(call("numeric", nrow(data)))
    attr(terms, "predvars") <- variables
  }
  terms
}

require_margins <- function(terms, data) {
  codes <- attr(terms, "factors")
  is_factor <- !vapply(model.frame(terms, data, na.action = na.pass), is.numeric, NA)
  for (term in seq_along(labels(terms))) {
    for (variable in which(codes[, term] == 1 & is_factor)) {
      margin <- replace(codes[, term] > 0, variable, FALSE)
      spans <- function(earlier) all(codes[margin, earlier] > 0) && all(is_factor[codes[, earlier] > 0 & !margin])
      if (any(margin) && !any(vapply(seq_len(term - 1), spans, NA))) attr(terms, "factors")[variable, term] <- 2L
    }
  }
  terms
}

departures <- list(
  "functions learn from the rows that are not missing" = skip_missing,
  "a removed variable is not read" = forget_removed,
  "a term with further numbers is no margin" = require_margins
)

attempt <- function(answer) tryCatch(answer, error = function(error) list(error = conditionMessage(error)))

amended <- function(terms, data, options) {
  reasons <- character()
  for (reason in names(departures)) {
    changed <- departures[[reason]](terms, data)
    if (!identical(changed, terms)) reasons <- c(reasons, reason)
    terms <- changed
  }
  options$contrasts <- options$contrasts[names(options$contrasts) %in% unlist(strsplit(labels(terms), ":"))]
  for (label in grep("^C\\(factor", unique(unlist(strsplit(labels(terms), ":"))), value = TRUE)) {
    options$contrasts[[label]] <- "contr.sum"
    reasons <- union(reasons, "C() keeps its contrasts when a level is lost")
  }
  fit <- fit_terms(terms, data, options)
  if (anyDuplicated(names(coef(fit)))) reasons <- c(reasons, "column names are unique")
  c(describe(fit, make.unique), list(reasons = I(reasons)))
}

answer <- function(line) {
  model <- fromJSON(line, simplifyDataFrame = FALSE)
  family <<- model$family
  data <- data.frame(lapply(model$data, column))
  terms <- terms(as.formula(model$formula, globalenv()), data = data)
  plain <- attempt(describe(fit_terms(terms, data, model$options)))
  answers <- list(plain = plain, amended = attempt(amended(terms, data, model$options)))
  toJSON(answers, auto_unbox = TRUE, digits = NA, na = "null")
}

files <- commandArgs(trailingOnly = TRUE)
writeLines(vapply(readLines(files[1]), answer, ""), files[2])
