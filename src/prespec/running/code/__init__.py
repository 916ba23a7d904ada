"""The code and the files that a run reads."""
