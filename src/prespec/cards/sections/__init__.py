"""The tables and sentences that documents are made of, as Markdown."""
