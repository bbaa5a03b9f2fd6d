"""The first layer: text <-> expression tree."""
