"""Read the graph formats that networkx parses."""
