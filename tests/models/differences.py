"""Derivatives by finite differences."""

import numpy as np


def jacobian(function, x, step=1e-5):
    """Central differences, as (*output, input)."""
    columns = [(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(len(x))]
    return np.stack(columns, axis=-1)


def log_determinant(function, x):
    return np.linalg.slogdet(jacobian(function, x))[1]
