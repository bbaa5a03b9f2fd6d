"""Terms and a model frame -> columns: coding, the Design, its matrices, and saving it."""
