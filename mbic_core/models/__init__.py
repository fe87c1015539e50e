"""Model families, each of which turns its problem into least squares for the search."""
