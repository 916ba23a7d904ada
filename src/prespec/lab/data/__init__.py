"""Corpora, token pools and streams. No torch here."""
