"""The model frame: the variables on the rows that are kept, in memory or partition by partition."""
