"""Steps before a search: fixing nodes, reducing the graph, and finding groups of nodes in it."""
