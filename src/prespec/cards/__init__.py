"""Templates and charts. Computes no result."""
