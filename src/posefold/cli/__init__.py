"""The command line: parse, call, print."""

from posefold.cli.app import main

__all__ = ["main"]
