"""The `bayes-wtk` command."""

from bayes_wtk.cli.app import main

__all__ = ["main"]
