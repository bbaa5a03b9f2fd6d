"""Problem -> Reduction -> Solution. After the backend, the code is the same for all."""
