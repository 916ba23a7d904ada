"""Mamba: the model, a fused scan for CPUs and a torch-only scan for every other device."""
