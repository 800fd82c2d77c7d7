"""How well centrality models do. Needs no torch."""
