"""Analyses whose results both print and plot."""
