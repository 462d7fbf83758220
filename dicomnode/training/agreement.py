"""How well two readings of the same teeth agree."""

import numpy as np

from dicomnode.geometry import Array

Figures = dict[str, float | int | str]
Tables = dict[str, Figures]
"""Figures by name, under a title."""


def pearson(pairs: Array) -> float:
    """For pairs of shape (N, 2). NaN where either reading never varies."""
    return float(np.corrcoef(pairs.T)[0, 1]) if len(pairs) > 2 and np.ptp(pairs, axis=0).all() else np.nan


def icc(ratings: Array) -> float:
    """Shrout and Fleiss's ICC(2,1), absolute agreement of single raters, for (subjects, raters)."""
    subjects, raters = ratings.shape
    if subjects < 3 or not np.ptp(ratings, axis=0).any():
        return np.nan
    between_subjects = raters * ratings.mean(1).var(ddof=1)
    between_raters = subjects * ratings.mean(0).var(ddof=1)
    residuals = ratings - ratings.mean(1, keepdims=True) - ratings.mean(0) + ratings.mean()
    error = (residuals**2).sum() / ((subjects - 1) * (raters - 1))
    total = between_subjects + (raters - 1) * error + raters * (between_raters - error) / subjects
    return float((between_subjects - error) / total)


def agreement(pairs: Array) -> Figures:
    """For at least one (reference, product) pair."""
    differences = pairs[:, 1] - pairs[:, 0]
    return {
        "teeth": len(pairs),
        "mean absolute difference": float(np.abs(differences).mean()),
        "bias": float(differences.mean()),
        "Pearson": pearson(pairs),
        "ICC(2,1)": icc(pairs),
    }
