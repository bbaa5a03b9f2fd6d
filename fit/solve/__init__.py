"""From the small matrix to rank, coefficients and covariance: the same code for every backend."""
