"""What makes training fast on a processor: vector types, kernels, and their use of threads."""
