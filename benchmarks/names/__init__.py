"""How well and how fast stored values are found."""
