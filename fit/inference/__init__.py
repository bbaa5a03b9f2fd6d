"""Tests, intervals and diagnostics: what is asked of a fit."""
