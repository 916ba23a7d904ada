"""The prespec command."""
