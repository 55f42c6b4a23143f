"""Results as tables, Markdown, HTML, JSON and CSV."""
