"""Checks of an array's width, in the words that scikit-learn's users and tests know."""


def check_has_columns(shape: tuple[int, ...], name: str = "X") -> None:
    """Raise if an array's last axis is empty."""
    if shape[-1] == 0:
        raise ValueError(
            f"{name} is empty: it has 0 feature(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )


def check_width(found: int, fitted: int, reason: str) -> None:
    """Raise unless an array is as wide as in the fit."""
    if found != fitted:
        raise ValueError(
            f"X has {found} features, but bayes_wtk is expecting {fitted} features as input: "
            f"{reason}."
        )
