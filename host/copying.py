"""Copying for objects with mutable internal state."""

import copy
from typing import Self


class DeepCopyMixin:
    """Makes `copy.copy` deep, since stepping a shallow copy would also step the original."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)
