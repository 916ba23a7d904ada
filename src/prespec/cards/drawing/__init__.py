"""Charts as SVG text: small, sharp at any size, and the same bytes on every machine."""
