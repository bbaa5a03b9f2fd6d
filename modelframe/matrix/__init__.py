"""The compiled plan of a design matrix, and its readings: dense, sparse and implicit."""
