"""How well `askrow why` finds what drove a change, and how fast."""
