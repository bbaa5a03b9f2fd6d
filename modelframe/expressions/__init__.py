"""Expressions -> values: the evaluator, its scope, its functions, and what they learn."""
