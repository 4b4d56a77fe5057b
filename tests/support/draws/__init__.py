"""Random datasets, written by the programs that write real archives, each with its truth.

The truth is what the user handed the writer. `rules` has the only exceptions to that.
"""

from support.draws.places import UTM33
from support.draws.times import numpy_time

__all__ = ["UTM33", "numpy_time"]
