"""Pictures of a fit. matplotlib is imported only when something is drawn."""
