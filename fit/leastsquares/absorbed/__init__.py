"""Absorbed factors: their dummies are projected out of [X y] before any backend sees it, and are never built.

One pass reduces the rows to tables of weights and sums by level. The normal equations of the dummies are solved in
those tables. A second pass takes the resulting effects from each column, and what is left is an ordinary problem
(Frisch, Waugh and Lovell). An error in the effects lies in the span of the dummies, and so is orthogonal to what is
left: it reaches the slopes only as its square.
"""
