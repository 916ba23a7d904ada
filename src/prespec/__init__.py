"""A reproducibility registry for ML experiments. The notebook API is `prespec.api`."""
