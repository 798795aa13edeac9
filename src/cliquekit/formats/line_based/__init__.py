"""Read the graph formats whose lines cliquekit parses itself, and DIMACS's binary form."""
