"""Local searches: each finds heavy cliques, and none proves anything."""
