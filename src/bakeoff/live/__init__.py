"""Live boards: record, route, test and promote."""
