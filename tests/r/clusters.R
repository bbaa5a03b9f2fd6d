# Writes clusters.json: sandwich's covariances for clustering in several ways.
library(sandwich)
set.seed(7)
n <- 90
d <- data.frame(a = sample(7, n, TRUE), b = sample(letters[1:5], n, TRUE), c = sample(4, n, TRUE), x = round(rnorm(n), 2))
d$z <- round(d$a / 3 + rnorm(n), 2)
d$y <- round(d$x + d$a %% 3 + rnorm(n), 2)
d$w <- sample(4, n, TRUE)
case <- function(formula, cluster, type, weights = NULL) {
  fit <- lm(as.formula(formula), d, weights = if (!is.null(weights)) w)
  ways <- d[strsplit(cluster, " + ", fixed = TRUE)[[1]]]
  plain <- vcovCL(fit, cluster = ways, type = type)
  list(
    formula = formula, cluster = cluster, type = type, weights = weights,
    indefinite = min(eigen(plain)$values) < -1e-9, vcov = unname(vcovCL(fit, cluster = ways, type = type, fix = TRUE))
  )
}
cases <- c(
  lapply(c("HC0", "HC1", "HC2", "HC3"), function(type) case("y ~ x + z", "a + b", type)),
  list(case("y ~ x + z", "a + b + c", "HC1"), case("y ~ x * z", "a + c", "HC1", "w"), case("y ~ x + z + b", "a + b", "HC1"))
)
jsonlite::write_json(list(data = d, cases = cases), "tests/r/clusters.json", dataframe = "columns", digits = NA, auto_unbox = TRUE, null = "null")
