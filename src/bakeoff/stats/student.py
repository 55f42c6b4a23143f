"""Student's t, for scores that have no bounds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def t_like(z: float, freedom: ArrayLike) -> NDArray[np.float64]:
    """The t quantile with the same tail as the normal quantile `z`; infinite with no freedom."""
    import scipy.special

    special: Any = scipy.special
    degrees = np.asarray(freedom, dtype=np.float64)
    return np.where(degrees >= 1, special.stdtrit(np.maximum(degrees, 1), special.ndtr(z)), np.inf)
