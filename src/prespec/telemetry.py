"""What keeps MLflow and DVC from reporting their use, in any process that prespec starts."""

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"}
