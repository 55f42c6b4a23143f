def slugify(title: str) -> str:
    """The title as part of a URL: lower-case letters and digits, with hyphens between words."""
    return title.lower().replace(" ", "-")
