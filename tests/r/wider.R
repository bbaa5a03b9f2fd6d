# Writes wider.json: R's answers for GLMs, absorbed factors, means, strata, diagnostics and the examples.
suppressMessages(for (name in c("car", "emmeans", "lmtest", "sandwich", "splines", "survival")) library(name, character.only = TRUE))
emm_options(msg.interaction = FALSE)
set.seed(11)
n <- 150
d <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 1, 4), 2), a = sample(c("p", "q", "r", "s"), n, TRUE, 4:1), k = sample(c("u", "v"), n, TRUE),
  g = sample(20, n, TRUE), h = sample(6, n, TRUE), w = sample(3, n, TRUE), gappy = replace(round(rnorm(n), 2), c(4, 90), NA)
)
d$y <- round(d$x * (1 + cos(d$g)) + (d$a == "q") + sin(3 * d$g) + d$h / 3 + rnorm(n), 2)
d$y[17] <- 14
d$t <- round(exp(d$x / 2 + (d$a == "r") + rnorm(n) / 2), 2)
d$b <- as.integer(d$x + (d$a == "q") + rlogis(n) > 0)
d$n <- rnbinom(n, 3, mu = d$z * exp(d$x / 2))
plots <- expand.grid(n = c("n1", "n2", "n3"), v = c("v1", "v2"), block = c("b1", "b2", "b3", "b4"))
plots$y <- round(as.integer(plots$n) * as.integer(plots$v) + rnorm(8)[interaction(plots$v, plots$block)] + rnorm(24), 1)

numbers <- function(table) unname(as.matrix(Filter(is.numeric, as.data.frame(table))))
both <- function(grid, ...) list(
  labels = I(as.character(summary(grid)[[1]])), tests = numbers(test(grid, ...)), intervals = numbers(confint(grid, ...))
)
exact <- glm.control(1e-15, 200)
models <- list(
  logit = glm(b ~ x + a, binomial, d, control = exact), cloglog = glm(b ~ x + a, binomial("cloglog"), d, weights = w, control = exact),
  poisson = glm(n ~ x * k + offset(log(z)), poisson, d, control = exact), quasi = glm(n ~ x + a, quasipoisson, d, control = exact),
  gamma = glm(t ~ x + a, Gamma("log"), d, control = exact), inverse = glm(t ~ z, inverse.gaussian("log"), d, control = exact)
)
glms <- lapply(models, function(fit) {
  fit <- update(fit, start = coef(fit))
  new <- predict(fit, d[1:5, ], type = "response", se.fit = TRUE)
  list(
    table = unname(coef(summary(fit))), deviances = c(deviance(fit), fit$null.deviance), anova = anova(fit)$Deviance[-1],
    new = cbind(new$fit, new$se.fit), cooks = unname(cooks.distance(fit)), HC3 = unname(vcovHC(fit)), clustered = unname(vcovCL(fit, d$g))
  )
})
nb <- MASS::glm.nb(n ~ x + offset(log(z)), d, control = glm.control(1e-13, 200))

fit <- lm(y ~ x + a * k, d)
means <- emmeans(fit, "a")
logs <- emmeans(lm(log(t) ~ x + a + k, d), "a", type = "response")
split <- aov(y ~ n * v + Error(block / v), plots, contrasts = list(n = "contr.sum", v = "contr.sum"))
several <- lm(cbind(y, t, z) ~ x + a * k, d, contrasts = list(a = "contr.sum", k = "contr.sum"))
multivariate <- function(type, test) {
  tests <- Anova(several, type = type)
  statistic <- getFromNamespace(test, "car")
  t(sapply(seq_along(tests$terms), function(i) statistic(Re(eigen(qr.coef(qr(tests$SSPE), tests$SSP[[i]]))$values), tests$df[i], tests$error.df)))
}
mixed <- lme4::lmer(y ~ x + a + (x | g) + (1 | h), d, control = lme4::lmerControl("bobyqa"))
powers <- MASS::boxcox(lm(t ~ x + a, d), seq(-1, 1, 1e-4), plotit = FALSE)
dunnett <- function(grid) {
  table <- summary(grid)
  sapply(abs(table$t.ratio), function(t) {
    1 - mvtnorm::pmvt(rep(-t, nrow(table)), rep(t, nrow(table)), df = table$df[1], corr = cov2cor(vcov(grid)), abseps = 1e-6, maxpts = 1e7)[1]
  })
}
panel <- function(...) unname(fixest::coeftable(fixest::feols(y ~ x + z | g^k + h, d, notes = FALSE, fixef.tol = 1e-11), ...)[, ])

answers <- list(
  data = d, plots = plots, glm = glms, nb = c(coef(nb), nb$theta, AIC(nb)),
  clustered_panel = list(g = panel(cluster = ~g), w = panel(cluster = ~w)),
  adjusted = sapply(c("tukey", "sidak", "scheffe", "holm", "bonferroni", "fdr", "none"), function(how) both(pairs(means), adjust = how), simplify = FALSE),
  methods = sapply(c("revpairwise", "poly", "eff"), function(how) both(contrast(means, how)), simplify = FALSE),
  custom = both(contrast(means, list(first = c(3, -1, -1, -1) / 3, last = c(0, 0, 1, -1)))),
  interaction = numbers(contrast(emmeans(fit, ~ a * k), interaction = c("consec", "pairwise"))),
  dunnett = list(
    plain = dunnett(contrast(emmeans(lm(y ~ a, d), "a"), "trt.vs.ctrl", ref = 2)), adjusted = dunnett(contrast(means, "trt.vs.ctrl")),
    consec = dunnett(contrast(means, "consec"))
  ),
  proportional = numbers(emmeans(lm(y ~ a * k + factor(h), d, weights = w), "k", weights = "proportional")),
  logs = numbers(logs), ratios = both(pairs(logs)), odds = both(pairs(emmeans(models$logit, "a", type = "response"))),
  shifted = numbers(emmeans(lm(log(n + 1) ~ a, d), "a", type = "response")), roots = numbers(emmeans(lm(sqrt(t) ~ a, d), "a", type = "response")),
  trends = numbers(emtrends(lm(y ~ x * a, d), "a", var = "x")),
  split = list(
    printed = capture.output(summary(split)), v = numbers(emmeans(split, "v")), n = numbers(emmeans(split, "n")),
    pairs = numbers(pairs(emmeans(split, ~ v | n))),
    unbalanced = unlist(lapply(summary(aov(y ~ n * v + Error(block / v), plots[-c(2, 9), ])), function(one) one[[1]]$`Sum Sq`), use.names = FALSE)
  ),
  manova = list(Pillai = multivariate(2, "Pillai"), Wilks = multivariate(3, "Wilks")),
  wald = list(numbers(Anova(fit, white.adjust = "hc3")), numbers(Anova(update(fit, contrasts = list(a = "contr.sum", k = "contr.sum")), type = 3, white.adjust = "hc3"))),
  HC4 = unname(vcovHC(fit, "HC4")), newey_west = unname(NeweyWest(fit, 3, prewhite = FALSE)),
  robust_errors = unname(sqrt(diag(model.matrix(fit)[1:5, ] %*% vcovHC(fit) %*% t(model.matrix(fit)[1:5, ])))),
  terms = list(lm = unname(predict(fit, d[1:5, ], type = "terms")), glm = unname(predict(models$cloglog, d[1:5, ], type = "terms"))),
  bp = with(bptest(fit), unname(c(statistic, parameter, p.value))),
  dw = lapply(c(12, 60, 150), function(rows) with(dwtest(lm(y ~ x + z, d[1:rows, ]), iterations = 5000), unname(c(statistic, p.value)))),
  outlier = with(outlierTest(fit), unname(cbind(rstudent, p, bonf.p))),
  boxcox = with(powers, c(x[which.max(y)], range(x[y > max(y) - qchisq(0.95, 1) / 2]), max(y))),
  added = unname(cbind(resid(lm(x ~ a * k, d)), resid(lm(y ~ a * k, d)))),
  tidy = numbers(broom::tidy(fit, conf.int = TRUE)), glance = list(lm = broom::glance(fit), glm = broom::glance(models$logit)),
  expressions = unname(model.matrix(~ qnorm(z / 5) + pnorm(x) + qlogis(z / 5) + C(factor(a), MASS::contr.sdif(4)) + C(factor(w), contr.poly(3, c(1, 2, 5))) +
    addNA(factor(gappy > 0)) + bs(z, knots = 2, Boundary.knots = c(0, 9)) + cbind(x, z, y)[, -1], d)[1:6, ]),
  lmer = list(table = unname(coef(summary(mixed))[, 1:2]), variances = unname(c(unlist(lme4::VarCorr(mixed)), sigma(mixed)))),
  ivreg = unname(coef(summary(AER::ivreg(y ~ x + a | z + gappy + a, data = d)))[, 1:2]),
  coxph = unname(coef(summary(coxph(Surv(t, b) ~ x + a + gappy + strata(h, k), d)))[, c(1, 3)])
)
jsonlite::write_json(answers, "tests/r/wider.json", dataframe = "columns", digits = NA, auto_unbox = TRUE, na = "null")
