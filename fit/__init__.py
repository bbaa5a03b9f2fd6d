"""The fourth layer: least-squares backends, lm, and all that reads a fit."""
