"""Ways to reduce the tall least-squares problem to a small matrix."""
