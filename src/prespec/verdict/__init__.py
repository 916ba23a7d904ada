"""Locks and records in; outcomes, Brier scores and intervals out. Pure functions."""
