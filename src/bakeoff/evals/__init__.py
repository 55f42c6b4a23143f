"""Running a matrix: an eval expands to cells, and one runner executes them."""
