"""Figures: the rows that each shows, its one description in Vega-Lite, and the drawing of it."""
