"""Locks and run records: the only writer under registry/."""
