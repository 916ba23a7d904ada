"""Fock-PARFLM: a language model whose layers are steps of a damped particle's motion."""
