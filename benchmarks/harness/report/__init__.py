"""Results as Markdown tables and a chart."""
