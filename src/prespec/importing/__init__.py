"""Tables, logs and MLflow runs that were made elsewhere, read into records."""
