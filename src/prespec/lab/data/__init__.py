"""Pools (a tokenised corpus) and streams (an order over a pool). Nothing here imports torch."""
