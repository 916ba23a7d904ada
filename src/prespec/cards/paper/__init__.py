"""What `prespec paper` writes: a study's numbers, tables and figures for a manuscript."""
