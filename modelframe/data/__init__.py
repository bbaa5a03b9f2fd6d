"""Data as people bring it: any table, any column, any index."""
