# Records R's answers in tests/embedding/answers.json.
# From the root of the repository: LC_COLLATE=C Rscript tests/embedding/record.R
library(splines)
set.seed(1973)

draw <- function(n) {
  pick <- function(levels) sample(rep_len(levels, n))
  numbers <- replicate(13, round(runif(n, 1, 9), 1), simplify = FALSE)
  data.frame(
    setNames(numbers, paste0("x", 1:13)),
    a = pick(c("p", "q", "r")), b = pick(c("u", "v")), d = pick(c("i", "j")), g = pick(c("e", "f", "g")),
    h = pick(c("E", "N", "S")), o = pick(c("lo", "mid", "hi")), k = pick(c(2, 10, 30)), l = pick(c(TRUE, FALSE)),
    day = format(as.Date("2020-01-01") + sample(400, n)), w = pick(c(0.5, 1, 2)), t = pick(c(1, 2, 4)),
    y = round(rnorm(n, 10), 2), count = rpois(n, 5), class = pick(c("no", "yes"))
  )
}
training <- draw(60)
new <- training[c(7, 21, 33, 48), ]
new[1:13] <- round(runif(4 * 13, 2.5, 7.5), 1)

# The examples -------------------------------------------------------------------------------------

generalised <- function(formula, family) {
  fit <- glm(formula, family, training, control = list(epsilon = 1e-14))
  # glm takes its standard errors from the weights of the step before last.
  fit <- glm(formula, family, training, start = coef(fit))
  table <- coef(summary(fit))
  list(
    formula = deparse1(formula), columns = rownames(table), estimates = table[, 1], errors = table[, 2],
    predictions = predict(fit, new, type = "response")
  )
}
logistic <- generalised(factor(class) ~ poly(x1, 2) + a * scale(x2) + offset(log(t)), binomial)
poisson <- generalised(count ~ ns(x1, df = 2) + a + l + offset(log(t)), poisson)

# Ridge is least squares with a further row for each penalised coefficient.
X <- model.matrix(y ~ a * x1, training)
penalties <- c(0, 2, 0, 30)[attr(X, "assign") + 1]
ridge <- lm.fit(rbind(X, diag(sqrt(penalties))), c(training$y, 0 * penalties))$coefficients

# The saved files: the model of test_saved_files.py, with all that R would not remember written out ---

every_state <- with(training, {
  lowest <- min(x6)
  range <- max(x6) - lowest
  breaks <- c(lowest - range / 1000, lowest + range * (1:2) / 3, lowest + range * 1.001)
  eval(bquote(
    y ~ poly(x1, 2) + poly(x2, x3, degree = 1) + bs(x4, df = 4) + ns(x5, df = 2) + cut(x6, .(breaks)) +
      I(((x7 - .(mean(x7))) / .(sd(x7)))^2) + I(x7 - .(mean(x7))) +
      I((x8 - .(mean(x8))) / .(sd(x8)) + .(var(x8) / sum(x8))) +
      pmin(x9, .(quantile(x9, 0.8, names = FALSE))) + I(x9 > .(median(x9))) +
      I((x10 - .(min(x10))) / .(max(x10))) + cut(x11, c(0, 4, 10)) + I((x12 - .(min(x12))) / .(max(x12) - min(x12))) +
      I(x13^3 * 0.5) + relevel(factor(a), "q") + interaction(b, d) + g + h + o + factor(k) + l +
      I(class == "yes") + day + I(2 * x7) + l:x1 + offset(log(t))
  ))
})
typed <- function(frame) transform(frame, o = ordered(o, c("lo", "mid", "hi")), day = as.numeric(as.Date(day)))
codings <- list(g = cbind(c(-1, 0, 1), c(1, -3, 2)), h = "contr.helmert")
fit <- lm(every_state, typed(training), weights = w, contrasts = codings)
predictors <- delete.response(terms(fit))
frame <- model.frame(predictors, typed(new), xlev = fit$xlevels)
saved <- list(
  matrix = model.matrix(predictors, frame, contrasts.arg = codings), offset = model.offset(frame),
  coefficients = coef(fit), errors = sqrt(diag(vcov(fit))), df_residual = fit$df.residual,
  sums_of_squares = anova(fit)[["Sum Sq"]],
  intervals = predict(fit, typed(new), interval = "prediction", weights = new$w)
)

rownames(new) <- NULL
answers <- list(training = training, new = new, logistic = logistic, poisson = poisson, ridge = ridge, saved = saved)
jsonlite::write_json(
  answers, "tests/embedding/answers.json",
  dataframe = "columns", digits = I(15), always_decimal = TRUE, auto_unbox = TRUE, na = "null", pretty = TRUE
)
