# Records R's answers in tests/r/answers.json, for the tests to compare with.
# From the root of the repository: LC_COLLATE=C Rscript tests/r/record.R
suppressPackageStartupMessages({
  library(splines)
  library(car)
  library(sandwich)
  library(emmeans)
  library(jsonlite)
})
stopifnot(identical(sort(c("a", "B")), c("B", "a")))
options(width = 10000, useFancyQuotes = FALSE, warn = -1)
emm_options(msg.interaction = FALSE, msg.nesting = FALSE)

# Data ---------------------------------------------------------------------------------------------

set.seed(1973)
n <- 24
draw <- function(levels) sample(rep_len(levels, n))
full <- data.frame(
  x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2), u = round(rnorm(n, 50, 10), 1),
  k = draw(c(1, 2, 2, 2, 3, 5)), two = draw(c(0, 1, 1)), w = draw(c(0.5, 1, 2, 3)), w0 = draw(c(0, 1, 1, 2, 2, 3)),
  half = draw(c(0.5, 1.5, 2.5, -0.5, 0.15, 0.25, 0.35, 2.675)),
  wide = draw(c(1e5, 1e-4, 123456, 1 / 4, 1e15, 1e4)),
  a = factor(rep(c("p", "q"), c(11, 13))), b = factor(rep_len(c("u", "v", "v", "u", "v"), n)),
  g = factor(rep_len(c("i", "j", "k"), n)), h = factor(draw(c("N", "E", "S", "W")), c("N", "E", "S", "W")),
  o = ordered(draw(c("lo", "mid", "hi", "top")), c("lo", "mid", "hi", "top")),
  s = draw(c("b", "A", "a", "B")), l = draw(c(TRUE, FALSE, FALSE)), id = rep_len(1:5, n)
)
# With few decimals, cell means fall exactly between two printed values, and rounding error picks the digit.
full$y <- with(full, round(10 + x + 2 * z + 2 * (a == "q") + as.integer(g) + rnorm(n), 8))
full$y2 <- with(full, round(100 - 3 * x + rnorm(n, 0, 5), 1))
full$plot <- with(full, factor(paste0(a, g)))
full$`my x` <- rev(full$x)
gaps <- full
gaps$x[3] <- gaps$z[c(5, 11)] <- gaps$g[8] <- gaps$l[c(5, 14)] <- gaps$y[20] <- gaps$w[22] <- gaps$s[2] <- NA
frames <- list(
  full = full, gaps = gaps, hole = full[!(full$a == "q" & full$g == "k"), ],
  new = transform(full[c(2, 13, 6, 19), ], x = c(0, 4.5, 7, 11), z = c(-3, 0, 0.5, 3), check.names = FALSE),
  three = full[1:3, ], four = full[1:4, ], seven = full[1:7, ], eight = full[1:8, ]
)
frames <- lapply(frames, `rownames<-`, NULL)

# Recording ----------------------------------------------------------------------------------------

answers <- list()
record <- function(subject, ...) {
  answers[[subject]] <<- c(answers[[subject]], list(list(...)))
}

# A model is written as the arguments of wilkinson's lm, and turned into R's call here.
model <- function(formula, data = "full", ...) list(formula = formula, data = data, ...)
models <- function(..., data = "full") lapply(c(...), model, data = data)

fitted_model <- function(spec) {
  call <- call("lm", formula = str2lang(spec$formula), data = as.name(spec$data))
  for (name in intersect(c("subset", "weights", "offset"), names(spec))) call[[name]] <- str2lang(spec[[name]])
  if (!is.null(spec$na_action)) call$na.action <- as.name(paste0("na.", spec$na_action))
  call$contrasts <- spec$contrasts
  eval(call, globalenv())
}
invisible(list2env(frames, globalenv()))

printed <- function(value, ...) I(capture.output(print(value, ...)))
values <- function(value) I(as.numeric(value))
grid <- function(table) {
  table <- as.matrix(table)
  list(rows = I(rownames(table)), columns = I(colnames(table)), values = values(table))
}
test_table <- function(subject, table, ...) record(subject, ..., table = grid(table), printed = printed(table))
# wilkinson's lm does not know what its data were called, so printouts are compared from after the call.
after_call <- function(lines) I(lines[-seq_len(which(lines == "")[2])])

# Matrices -----------------------------------------------------------------------------------------

algebra <- c(
  "1", "a*b*g", "(a + b + x)^2", "a/g/x", "(a + b)/x", "a + b %in% a", "a*b - a", "0 + a*g", "0 + x + l", "a:b",
  "x + x:g", "b:a + a + b", "a*b*x - a:b:x - 1", "o*x", "s + l:x", "`my x`*a", "x:(z > 0)", "x + z > 4"
)
arithmetic <- c(
  "log(x) + log(x, 3) + log(x, base = 2) + log2(x) + log10(x) + log1p(x)", "exp(z) + expm1(z) + sqrt(x) + abs(z)",
  "sign(z) + sin(pi * x) + cos(x) + tan(z)", "floor(z) + ceiling(z) + trunc(z) + as.integer(z)",
  "round(half) + round(half, 1) + round(half, digits = 2) + round(u, -1)", "pmin(x, 5) + pmax(x, z, 3)",
  "I(z%%2) + I(z%/%0.5) + I(x%%-3) + I(-x^2) + I(2^-z) + I(x**2) + I(2^z^2)", "I(l + l) + I(-l) + as.numeric(l)",
  "as.numeric(h) + as.integer(o) + as.numeric(as.character(k))", "as.character(k) + as.character(l)",
  "cbind(x, z)", "cbind(x, z^2)", "cbind(first = x, second = log(x)):a", "I(k %in% c(1, 5)) + I(k %in% 2:3)",
  'I(s == "a") + I(g != "i") + I(g %in% c("i", "k")) + I(s < "a")', 'I(o > "mid") + I(o <= "lo")',
  "I(x > 3 & z < 0 | !l)", "ifelse(l, x, z) + ifelse(z > 0, 1, -1)", 'ifelse(x > 5, "big", "small")',
  "ifelse(l, z > 0, x > 4)", "I(x * .50) + I(x + 2L) + I(x/100000) + I(x * 0.0001) + I(x - 123456) + I((x))",
  "I(T * x) + I(x * 1e-15) + I(x * 0.1234567890123456789)", "base::log(x) + stats::poly(z, 2)",
  "asin(sqrt(x/20)) + acos(x/20) + atan(z) + sinh(z) + cosh(z) + tanh(z) + qlogis(x/20) + plogis(z)",
  "as.logical(two) + as.ordered(k) + droplevels(h)", "cut(x, seq(0, 12, 3)) + cut(z, seq(from = -4, to = 4, length.out = 4))",
  "I(k %in% seq(5, 1, by = -2)) + I(k %in% seq(2, 3)) + I(half %in% seq(0.5, 3))", "ns(x, 3, Boundary.knots = range(x) + c(-1, 1))",
  'as.numeric(as.Date(k + 19000) - as.Date("2022-01-01")) + I(as.Date(k) > "1970-01-03")',
  'cut(as.Date(k), as.Date(c("1970-01-02", "1970-01-04", "1970-02-01")))'
)
learned <- c(
  "I(x - mean(x)) + I(x/sd(x)) + I(x/var(x)) + I(x > median(x))", "I(x - min(x)) + I(x/max(x, u)) + I(x/sum(x))",
  "I(x > quantile(x, 0.3)) + pmin(x, quantile(x, probs = 0.9))", "I(scale(x)^2)", "cut(x, 3)", "cut(u, 4, dig.lab = 2)",
  "cut(k, 2, right = FALSE)", "cut(x, quantile(x), include.lowest = TRUE)", "cut(wide, 2)"
)
cuts <- c(
  "cut(x, c(0, 3, 6, 12))", "cut(k, c(1, 2, 3, 5))", "cut(k, c(1, 2, 3, 5), include.lowest = TRUE)",
  "cut(k, c(1, 2, 3, 5), right = FALSE, include.lowest = TRUE)", "cut(z, c(-Inf, 0, Inf))",
  'cut(x, c(0, 5, 12), labels = c("low", "high"))', "cut(x, c(0, 3, 6, 12), labels = FALSE)",
  "cut(x, c(12, 0, 3, 6), ordered_result = TRUE)", "cut(wide, c(0, 1000, 10001, 200000, 1e16))",
  "cut(x, c(0, 4.0001, 4.0002, 12))"
)
# R reuses what these learn, so their matrices of new data are recorded too.
bases <- c(
  "poly(x, 1)", "poly(x, 4)", "poly(x, degree = 2):a", "poly(x, 3, raw = TRUE)", "poly(x, z, degree = 2)",
  "poly(x, z, u, degree = 2)", "poly(x, z, degree = 2, raw = TRUE)", "poly(cbind(x, z), degree = 2)", "poly(k, 3)",
  "scale(x)", "scale(x, scale = FALSE)", "scale(x, center = FALSE)", "scale(x, center = 5, scale = 2)", "scale(cbind(x, z))",
  "bs(x)", "bs(x, df = 6)", "bs(x, 4, degree = 1)", "bs(x, df = 5, degree = 2, intercept = TRUE)",
  "bs(x, knots = c(6, 3))", "bs(x, knots = c(4, 4))", "bs(x, knots = c(4, 4, 4))", "bs(k, df = 6)", "bs(k, df = 8)",
  "bs(x, knots = 5, Boundary.knots = c(0, 10))", "bs(x, df = 5, Boundary.knots = c(3, 7))", "splines::ns(x, 2)",
  "ns(x)", "ns(x, df = 4)", "ns(x, df = 4, intercept = TRUE)", "ns(x, knots = c(3, 6))", "ns(x, knots = c(4, 4))",
  "ns(k, df = 3)", "ns(x, df = 3, Boundary.knots = c(3, 7))", "ns(x, 2):a"
)
factors <- c(
  "factor(k)", "as.factor(two)", "factor(wide)", "factor(half)", "factor(k/3)", "factor(l)", "factor(o)",
  "factor(k, levels = c(5, 3, 2, 1))", "factor(k, levels = 1:3)", 'factor(two, labels = c("no", "yes"))',
  'factor(k, labels = "L")', 'factor(g, labels = c("one", "one", "other"))', "factor(k, ordered = TRUE)",
  "factor(o, ordered = FALSE)", "ordered(k)", 'ordered(g, levels = c("k", "i", "j"))', 'relevel(g, "k")',
  "relevel(h, ref = 3)", 'relevel(factor(k), ref = "3")', "interaction(a, g)", 'interaction(a, l, sep = "_")',
  "interaction(a, plot, drop = TRUE)", "interaction(k, two)", "I(a:g)", "C(h, sum)", "C(h, helmert)", "C(h, poly)",
  "C(h, SAS)", "C(o, treatment)", "C(o)", "C(h, contr.sum)*x", 'C(h, "contr.helmert")', "C(h, base = 2)",
  "C(h, contr.treatment, base = 3)", "C(h, poly, 1)", "C(h, helmert, how.many = 2)", "C(h, contr.sum(4))",
  "C(h, contr.treatment(4, base = 2))", "C(h, contr.poly(4))", "C(h, contr.SAS(4))", "C(h, contr.helmert(4), 2)",
  "C(h, c(1, -1, 0, 0))", "C(h, c(1, -1, 0, 0), 1)", "C(h, cbind(ne = c(1, -1, 0, 0), sw = c(0, 0, 1, -1)))",
  "C(h, cbind(c(1, 1, -1, -1), c(1, -1, 0, 0)), 2)", "0 + C(g, sum)"
)
missing_values <- c(
  "x + g + s", "is.na(x) + is.na(g)", "I(l & z > 0)", "I(l | z > 0)", "I(!l)", "ifelse(is.na(z), 0, z)",
  "ifelse(l, x, z)", "ifelse(u > 55, NA, u)", "pmax(x, z, na.rm = TRUE)", "pmin(x, z)", 'I(g %in% "i")', "I(z^0)",
  "I(1^z)", "log(z)", "scale(z)", "bs(x, df = 4)", "ns(x, 3)", "I(x - mean(x, na.rm = TRUE))", "cut(x, 3)",
  "interaction(a, g)", "factor(l)", "I(z > 0 & NA)"
)
right_sides <- function(sides, ...) models(paste("y ~", sides), ...)

for (spec in c(
  right_sides(c(algebra, arithmetic, learned, cuts, bases, factors)), right_sides(missing_values, data = "gaps"),
  list(
    model("y ~ h*a", contrasts = list(h = "contr.sum", a = "contr.helmert")),
    model("y ~ o + l + s", contrasts = list(o = "contr.SAS", l = "contr.sum", s = "contr.poly")),
    model("y ~ g*x", contrasts = list(g = cbind(c(1, 0, -1), c(1, -2, 1)))),
    model("y ~ g", contrasts = list(g = cbind(c(1, 0, -1)))),
    model("y ~ h + o", subset = 'h != "N" & o != "mid"'),
    model("y ~ I(x - mean(x)) + poly(z, 2)", subset = "x < 6"),
    model("y ~ a", "gaps", subset = "z > -1", weights = "w")
  )
)) {
  fit <- fitted_model(spec)
  X <- model.matrix(fit)
  record(
    "matrices", model = spec, terms = I(labels(terms(fit))), columns = I(colnames(X)), assign = values(fit$assign),
    rows = values(as.integer(rownames(X)) - 1), X = values(X)
  )
}
for (spec in right_sides(bases)) {
  fit <- fitted_model(spec)
  record("new matrices", model = spec, X = values(model.matrix(delete.response(terms(fit)), frames$new)))
}

for (change in list(
  c("y ~ x + offset(o)", ". ~ . * b"), c("y ~ 0 + x + b + offset(o)", ". ~ .^2 + z"),
  c("y ~ x + offset(z)", ". ~ (. - x) * g"), c("y ~ offset(z)", ". ~ . * g"), c("y ~ x + offset(z)", ". ~ .:g"),
  c("y ~ a + b", ". ~ . + x"), c("y ~ a*b", ". ~ . - a:b"), c("y ~ a + b", "~ .^2"), c("y ~ a + b", ". ~ .:x"),
  c("y ~ a", "log(.) ~ . * x"), c("y ~ x", ". ~ . - 1"), c("y ~ 0 + x", ". ~ . + 1"), c("y ~ x", ". ~ . - x"),
  c("y ~ x + offset(z)", ". ~ . + a"), c("y ~ a/b", "z ~ ."), c("~ a", "~ . + b"), c("~ a", "y ~ ."),
  c("y ~ 0 + x", ". ~ . - x"), c("y ~ b:a + a", ". ~ ."), c("y + z ~ x", "./2 ~ .")
)) {
  changed <- update(as.formula(change[1]), as.formula(change[2]))
  record("formula updates", formula = change[1], change = change[2], text = deparse1(changed))
}

# Fits ---------------------------------------------------------------------------------------------

awkward <- list(
  model("y ~ x + z + g", weights = "w"), model("y ~ x + a", weights = "w0"), model("y ~ x + g + offset(z)"),
  model("y ~ x + a", offset = "2 * z", weights = "1/x"), model("y ~ x + z + g", "gaps"),
  model("y ~ x + z + g", "gaps", na_action = "exclude", weights = "w"), model("y ~ x + I(2 * x) + z")
)
usual <- c(models("y ~ x", "y ~ x*a + g", "y ~ 0 + g + x", "log(y) ~ poly(x, 2) + o"), awkward)
scant <- list(
  model("y ~ x", "three"), model("y ~ x + z", "three"), model("y ~ x + z + u + k", "three"),
  model("y ~ x", "four", weights = "w"), model("y ~ x", "seven"), model("y ~ x", "eight"), model("y ~ g + x", "four")
)
extreme <- models(
  "y ~ 1", "y ~ 0", "y ~ 0 + offset(z)", "I(y * 1e9) ~ x + z", "I(y/1e9) ~ x + z", "y ~ I(x * 1e6) + I(z/1e4)", "l ~ x"
)
for (spec in c(usual, scant, extreme, list(model("y ~ a*g", "hole")))) {
  fit <- fitted_model(spec)
  record(
    "fits", model = spec, coefficients = values(coef(fit)), fitted = values(fitted(fit)),
    residuals = values(residuals(fit)), counts = values(c(nobs(fit), fit$rank, df.residual(fit))),
    printed = after_call(printed(fit)), summary = after_call(printed(summary(fit))), anova = printed(anova(fit))
  )
}
for (spec in c(usual, scant[1])) {
  fit <- fitted_model(spec)
  record(
    "inference", model = spec, vcov = grid(vcov(fit)), confint = grid(confint(fit, level = 0.9)),
    likelihood = values(c(logLik(fit), AIC(fit), BIC(fit))),
    correlation = after_call(printed(summary(fit, correlation = TRUE)))
  )
}
for (spec in list(
  model("cbind(y, y2) ~ x + g"), model("cbind(first = y, second = log(y2)) ~ x*a", weights = "w"),
  model("cbind(y, y2) ~ x + I(2 * x) + offset(z)"), model("cbind(y, y2) ~ z", "gaps", na_action = "exclude")
)) {
  fit <- fitted_model(spec)
  record(
    "responses", model = spec, coefficients = grid(coef(fit)), residuals = values(residuals(fit)),
    predicted = values(predict(fit, frames$new)), printed = after_call(printed(fit)),
    errors = values(sapply(summary(fit), function(one) coef(one)[, 2]))
  )
}
for (spec in usual) {
  fit <- fitted_model(spec)
  measures <- list(
    hatvalues = hatvalues, rstandard = rstandard, rstudent = rstudent, cooks_distance = cooks.distance,
    dffits = dffits, covratio = covratio, dfbetas = dfbetas
  )
  record("influence", model = spec, measures = lapply(measures, function(measure) values(measure(fit))))
  for (interval in c("confidence", "prediction")) {
    band <- predict(fit, frames$new[-1, ], interval = interval, level = 0.9, se.fit = TRUE, weights = 1:3)
    record("predictions", model = spec, interval = interval, values = values(cbind(band$fit, band$se.fit)))
  }
  own <- predict(fit, interval = "confidence", se.fit = TRUE)
  record("own predictions", model = spec, values = values(cbind(own$fit, own$se.fit)))
}

# Tests of terms -----------------------------------------------------------------------------------

for (specs in list(
  models("y ~ x", "y ~ x + g"), models("y ~ 1", "y ~ x", "y ~ x + a", "y ~ x * a"), models("y ~ x * g", "y ~ x"),
  models("y ~ k", "y ~ poly(k, 2)", "y ~ factor(k)"), models("y ~ g", "y ~ 0 + g"),
  models("y ~ x + z", "y ~ x + z + u + a", "y ~ x + z + u"), models("y ~ x + offset(z)", "y ~ x + z"),
  lapply(c("y ~ x", "y ~ x + z"), model, weights = "w0"), models("y ~ x", "y ~ x + z", data = "three"),
  models("I(y * 1e6) ~ x", "I(y * 1e6) ~ x + b")
)) {
  table <- do.call(anova, lapply(specs, fitted_model))
  # Nested models of one rank are the same model, so all that R has here is its rounding error.
  table$`Sum of Sq`[table$Df %in% 0] <- 0
  test_table("comparisons", table, models = specs)
}

crossed <- c(
  models("y ~ a * g", "y ~ x * a + z", "y ~ a * b * x", "y ~ poly(x, 2) + o", "log(y) ~ x + z + u", "y ~ a/x"),
  list(model("y ~ a * g + x", weights = "w"), model("y ~ x + g + offset(z)"), model("y ~ x + z + g", "gaps"))
)
aliased <- list(model("y ~ a * g", "hole"), model("y ~ x + I(2 * x) + z"))
for (spec in c(crossed, aliased, models("y ~ 0 + g + x"))) {
  fit <- fitted_model(spec)
  test_table("type II", suppressMessages(Anova(fit)), model = spec)
  test_table("drop1", drop1(fit, test = "F"), model = spec, options = list(k = 2))
}
for (spec in crossed) {
  # Type III is meaningful in R only under contrasts that sum to zero; wilkinson's does not depend on them.
  before <- options(contrasts = c("contr.sum", "contr.poly"))
  test_table("type III", Anova(fitted_model(spec), type = 3), model = spec)
  options(before)
  fit <- fitted_model(spec)
  inflation <- suppressMessages(vif(fit))
  if (!is.matrix(inflation)) inflation <- cbind(GVIF = inflation, Df = 1, `GVIF^(1/(2*Df))` = sqrt(inflation))
  test_table("vif", inflation, model = spec)
}
for (spec in models("y ~ x * a + z", "y ~ x * g + z * a + u", "y ~ x * a + x * b + z", "y ~ (x + z) * a + g")) {
  inflation <- suppressMessages(vif(fitted_model(spec), type = "predictor"))
  record("predictor vif", model = spec, table = grid(inflation[1:3]), printed = printed(inflation))
}
spec <- model("y ~ x * a + z")
table <- drop1(fitted_model(spec), ~ x + z, test = "F", k = 3)
test_table("drop1", table, model = spec, options = list(scope = "~ x + z", k = 3))

for (case in list(
  list(model("y ~ x"), "~ . + z + g + u"), list(model("y ~ x + a + g"), "~ .^2"), list(model("y ~ 1"), "~ x * a"),
  list(model("y ~ x", weights = "w"), "~ . + poly(z, 2) + h"), list(model("y ~ x"), "~ . + I(2 * x) + z"),
  list(model("y ~ x + offset(z)"), "~ . + g"), list(model("y ~ a + g", "hole"), "~ a * g")
)) {
  table <- add1(fitted_model(case[[1]]), as.formula(case[[2]]), test = "F")
  test_table("add1", table, model = case[[1]], options = list(scope = case[[2]]))
}

for (case in list(
  list(model("y ~ x + z + u + k + h + a * b")), list(model("y ~ (x + z + a)^2 + u"), k = log(n)),
  list(model("y ~ 1"), scope = "~ x + z + u + a * g", direction = "forward"),
  list(model("y ~ u + h"), scope = "~ x + z + u + h + a * g"),
  list(model("y ~ u + k + b"), scope = list(lower = "~ u", upper = "~ x * z + u + k + b + a"), k = 4),
  list(model("y ~ x + z + u + h", weights = "w"), direction = "both"), list(model("y ~ x + I(2 * x) + z + u")),
  list(model("y ~ x + u + b + offset(2 * z)")), list(model("y ~ 0 + g + x + u + z")), list(model("y2 ~ b + l"), k = 6)
)) {
  arguments <- case[-1]
  scope <- arguments$scope
  arguments$scope <- if (is.list(scope)) lapply(scope, as.formula) else if (!is.null(scope)) as.formula(scope)
  chosen <- do.call(step, c(list(fitted_model(case[[1]]), trace = 0), arguments))
  record(
    "step", model = case[[1]], options = case[-1], formula = deparse1(formula(chosen)),
    coefficients = grid(cbind(estimate = coef(chosen))), moves = I(chosen$anova$Step[-1]),
    aic = values(chosen$anova$AIC)
  )
}

for (spec in awkward) {
  for (change in c(". ~ . + u", "log(.) ~ . - x")) {
    coefficients <- coef(update(fitted_model(spec), as.formula(change)))
    record("updates", model = spec, change = change, coefficients = grid(cbind(estimate = coefficients)))
  }
}

# Robust covariances -------------------------------------------------------------------------------

for (spec in list(model("y ~ x * a + g"), model("y ~ x + z", weights = "w"), model("y ~ x + z + g", "gaps"))) {
  fit <- fitted_model(spec)
  # On a weighted fit, vcovCL's HC3 is not the jackknife that it stands for. On the rows times root weights, it is.
  root <- sqrt(if (is.null(weights(fit))) 1 else weights(fit))
  scaled <- lm(root * model.response(model.frame(fit)) ~ 0 + I(root * model.matrix(fit)))
  clusters <- frames[[spec$data]][names(residuals(fit)), "id"]
  for (type in paste0("HC", 0:3)) {
    robust <- vcovHC(fit, type = type)
    errors <- sqrt(diag(robust))
    t <- coef(fit) / errors
    slopes <- names(coef(fit))[-1]
    record(
      "robust", model = spec, type = type, vcov = grid(robust),
      clustered = values(vcovCL(scaled, cluster = clusters, type = type)),
      coefficients = values(cbind(coef(fit), errors, t, 2 * pt(-abs(t), df.residual(fit)))),
      confint = values(coef(fit) + errors %o% qt(c(0.025, 0.975), df.residual(fit))),
      f = linearHypothesis(fit, slopes, vcov. = robust)$F[2]
    )
  }
}
hypotheses <- list("x = z", "x:aq", c("gj = 0", "gk = 0"), "2*x - z = 0.5", c("(Intercept) = 10", "gj + gk = 3*x"))
for (spec in list(model("y ~ x * a + z + g"), model("y ~ x * a + z + g", weights = "w"))) {
  fit <- fitted_model(spec)
  for (hypothesis in hypotheses) {
    test_table("hypotheses", linearHypothesis(fit, hypothesis), model = spec, options = list(hypothesis = hypothesis))
    table <- linearHypothesis(fit, hypothesis, vcov. = vcovHC(fit))
    test_table("hypotheses", table, model = spec, options = list(hypothesis = hypothesis, vcov = "HC3"))
  }
}

# Marginal means -----------------------------------------------------------------------------------

estimates <- function(object, ...) {
  table <- summary(object, ...)
  list(values = values(as.matrix(table[tail(names(table), 5)])), columns = I(names(table)), printed = printed(table))
}
for (case in list(
  list(model("y ~ g + x"), specs = "g"), list(model("y ~ a * g + x"), specs = "g"),
  list(model("y ~ a * g"), specs = "g", by = "a"), list(model("y ~ a * b"), specs = c("a", "b")),
  list(model("y ~ g * x"), specs = "g", at = list(x = 2)), list(model("y ~ h + two + l"), specs = "h"),
  list(model("y ~ a * x"), specs = "a", by = "x", at = list(x = c(2, 7.5))),
  list(model("y ~ poly(x, 2) + a"), specs = "x", at = list(x = c(2, 4, 8))),
  list(model("y ~ h + g"), specs = "g", at = list(h = c("N", "S"))), list(model("y ~ factor(k) + z"), specs = "k"),
  list(model("y ~ a * g", "hole"), specs = "g"), list(model("y ~ a * g", "hole"), specs = "g", by = "a"),
  list(model("y ~ a + plot"), specs = "a"), list(model("y ~ a + plot"), specs = "plot"),
  list(model("y ~ a/g"), specs = "a"), list(model("y ~ g + offset(z)"), specs = "g"),
  list(model("y ~ g + x", offset = "log(u)"), specs = "g"), list(model("y ~ g + log(x)", weights = "w"), specs = "g"),
  list(model("log(y) ~ o + x"), specs = "o"), list(model("y ~ g + x + z", "gaps"), specs = "g"),
  list(model("y ~ s + a"), specs = "s", level = 0.9), list(model("y ~ g + a + b"), specs = "g", by = c("a", "b"))
)) {
  arguments <- case[-1]
  arguments$level <- NULL
  means <- do.call(emmeans, c(list(fitted_model(case[[1]])), arguments))
  adjustments <- sapply(c("tukey", "holm", "bonferroni", "none"), identity, simplify = FALSE)
  record(
    "means", model = case[[1]], options = case[-1], means = estimates(means, level = c(case$level, 0.95)[1]),
    pairs = lapply(adjustments, function(adjust) estimates(pairs(means, adjust = adjust)))
  )
}

# Plots, on the data that the package ships ---------------------------------------------------------

babies <- read.csv("datasets/birthweight.csv")
parallel <- lm(weight ~ age + sex, babies)
meals <- lm(pulse ~ sex * time, read.csv("datasets/pulse.csv"))
worst <- function(measure) I(order(-abs(measure))[1:3] - 1)
band <- function(interval) values(predict(parallel, data.frame(age = c(35, 41), sex = "M"), interval = interval, level = 0.9))
# What qqline draws: the line through the quartiles.
quartiles <- quantile(rstandard(parallel), c(0.25, 0.75))
curve <- (1:12)^1.5
record(
  "plots",
  tied_lowess = values(with(lowess(babies$age, babies$weight, delta = 0), y[!duplicated(x)])),
  robust_lowess = values(lowess(curve, replace(sin(curve / 8), 5, 4), delta = 0)$y),
  labelled = lapply(list(resid, rstandard, rstandard, cooks.distance), function(measure) worst(measure(parallel))),
  quantiles = values(qnorm(ppoints(24))), few_quantiles = values(qnorm(ppoints(8))),
  qq_line = values(coef(lm(quartiles ~ qnorm(c(0.25, 0.75))))),
  confidence = band("confidence"), prediction = band("prediction"),
  means = values(predict(meals, data.frame(sex = "M", time = c("after", "before")), interval = "confidence"))
)

# Writing: one case a line, so that a change to the file can be read --------------------------------

json <- function(value) toJSON(value, auto_unbox = TRUE, digits = I(11), na = "null", null = "null")
column <- function(x) {
  if (!is.factor(x)) return(list(values = I(x)))
  list(values = I(as.character(x)), levels = I(levels(x)), ordered = is.ordered(x))
}
answers$frames <- lapply(names(frames), function(name) list(name = name, columns = lapply(frames[[name]], column)))
subjects <- vapply(names(answers), function(subject) {
  sprintf('"%s": [\n%s\n]', subject, paste(vapply(answers[[subject]], json, ""), collapse = ",\n"))
}, "")
writeLines(c("{", paste(subjects, collapse = ",\n"), "}"), "tests/r/answers.json")
