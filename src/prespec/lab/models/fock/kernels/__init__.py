"""The costliest equations again, fused in numba for float32 on a CPU, with their derivatives.

Each file mirrors the torch code of the same name one folder up, which is the one to read first.
Every kernel takes whole windows along its first axis and keeps them apart.
"""
