"""The parts that pages are made of. Each function takes a study and yields blocks."""
