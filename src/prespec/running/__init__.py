"""One arm from its start to a sealed record. The only importer of mlflow."""
