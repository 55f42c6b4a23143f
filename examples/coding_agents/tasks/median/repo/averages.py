def median(values: list[float]) -> float:
    values.sort()
    return values[len(values) // 2]
