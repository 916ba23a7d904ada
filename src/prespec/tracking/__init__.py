"""All that talks to MLflow, which is a view of the registry."""
