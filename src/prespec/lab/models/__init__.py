"""Models, each loadable without the rest of prespec."""
