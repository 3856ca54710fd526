"""Checking the arrays that callers hand to a decoder."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pairwise_plugins.errors import InputError, first_line

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# How far P(i,j) + P(j,i) may be from 1 through rounding alone.
_ROUNDING = 0.02
_REMEDY = "give both directions of every pair, with P[j][i] = 1 - P[i][j] where you have only one"


def read_probabilities(matrix: ArrayLike) -> Floats:
    """A float64 [N,N] copy with a zero diagonal and every other value from 0 to 1."""
    probabilities = read_matrix(matrix, "the matrix")
    outside = (probabilities < 0) | (probabilities > 1)
    if outside.any():
        raise InputError(
            f"the matrix must hold probabilities from 0 to 1, but has {_first_fault(probabilities, outside)}"
            "; if these are logits, apply a sigmoid first"
        )
    check_no_empty_triangle(probabilities)
    return probabilities


def check_no_empty_triangle(probabilities: Floats) -> None:
    """Refuse a matrix [N,N] with only zeros opposite graded values, which no model's estimates give."""
    upper, lower = _triangles(probabilities)
    for empty, filled in ((upper, lower), (lower, upper)):
        if not empty.any() and ((filled > 0) & (filled < 1 - _ROUNDING)).any():
            raise InputError(f"only a triangle of the matrix is filled; {_REMEDY}")


def check_both_directions(probabilities: Floats) -> None:
    """Refuse a matrix [N,N] that has something other than P(j precedes i) opposite P(i precedes j).

    The two need not sum to 1, since a pair encoder estimates each on its own. But a placeholder or a mirror
    copy is no estimate, and read as one it gives a wrong order.
    """
    upper, lower = _triangles(probabilities)
    if (np.abs(upper + lower - 1) <= _ROUNDING).all():
        return
    # A judge that answers yes or no may say no both ways, so there only a whole triangle of zeros counts.
    is_yes_or_no = np.isin(probabilities, (0, 1)).all() and upper.any() and lower.any()
    if not np.minimum(upper, lower).any() and not is_yes_or_no:
        raise InputError(
            f"every pair in the matrix is 0 one way, as if only a triangle were filled; {_REMEDY}"
        )
    for name, half, other in (("upper", upper, lower), ("lower", lower, upper)):
        if (half == 0.5).all() and np.ptp(other) > _ROUNDING:
            raise InputError(f"the {name} triangle of the matrix holds only 0.5; {_REMEDY}")
    if np.allclose(upper, lower) and np.ptp(upper) > _ROUNDING:
        raise InputError(f"the matrix is symmetric, so it says nothing about order; {_REMEDY}")


def _triangles(matrix: Floats) -> tuple[Floats, Floats]:
    """The values above the diagonal of `matrix` [N,N], and those opposite them; both [N(N-1)/2]."""
    above = ~np.tri(len(matrix), dtype=bool)
    return matrix[above], matrix.T[above]


def read_matrix(values: ArrayLike, name: str) -> Floats:
    """A finite float64 [N,N] copy with a zero diagonal, whatever the diagonal held."""
    matrix = _read_numbers(values, name)
    if matrix.shape == (0,):  # The only way to write a 0 x 0 matrix as nested lists is [].
        matrix = matrix.reshape(0, 0)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} must be square, a row and a column a sentence, not of shape {matrix.shape}")
    np.fill_diagonal(matrix, 0)
    _check_finite(matrix, name)
    return matrix


def read_vector(values: ArrayLike, name: str) -> Floats:
    """A finite float64 [N] copy."""
    vector = _read_numbers(values, name)
    if vector.ndim != 1:
        raise InputError(f"{name} must be a vector, one number a sentence, not of shape {vector.shape}")
    _check_finite(vector, name)
    return vector


def _read_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array of numbers whose rows all have one length") from error
    except (TypeError, RuntimeError) as error:  # Such as a tensor that is on a GPU or tracks gradients.
        raise InputError(f"{name} cannot be read as a NumPy array: {first_line(error)}") from error
    # Casting alone would parse strings and drop imaginary parts.
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold only real numbers, not values of type {array.dtype}")
    return array.astype(np.float64, order="C")


def _check_finite(array: Floats, name: str) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        raise InputError(f"{name} must hold finite numbers, but has {_first_fault(array, ~finite)}")


def _first_fault(array: Floats, faulty: NDArray[np.bool_]) -> str:
    place = np.argwhere(faulty)[0].tolist()
    value = float(array[tuple(place)])
    return f"{'NaN' if np.isnan(value) else value} at {place}"
