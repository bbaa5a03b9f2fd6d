"""Birth weight against gestational age and sex, as in Dobson's Introduction to Generalized Linear Models."""

import wilkinson as wk

babies = wk.datasets.load("birthweight")
fit = wk.lm("weight ~ age + sex", babies)

print(fit.coefficients.round(4).to_string(), end="\n\n")
print(wk.summary(fit), end="\n\n")
print(wk.anova(fit), end="\n\n")
print(wk.predict(fit, {"age": [38, 38], "sex": ["F", "M"]}, interval="prediction").round(1))
