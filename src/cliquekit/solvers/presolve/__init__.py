"""Work before a search: fixing nodes, reducing the graph, and finding its structure."""
