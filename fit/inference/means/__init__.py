"""The model's means over a reference grid, which `emmeans` tabulates and `plot_fit` draws."""
