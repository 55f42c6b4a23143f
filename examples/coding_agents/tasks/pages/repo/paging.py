def page_count(items: int, size: int) -> int:
    return items // size


def page(items: list[str], number: int, size: int) -> list[str]:
    """Pages are numbered from 1."""
    return items[number * size : (number + 1) * size]
