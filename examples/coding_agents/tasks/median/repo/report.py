from averages import median


def summary(times: list[float]) -> str:
    return f"median {median(times):g}, latest {times[-1]:g}"
