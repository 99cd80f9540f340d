"""The first run: learn generated objects, find them in rendered scenes, and measure the errors."""

from posefold.demo.run import Demo, Outcome

__all__ = ["Demo", "Outcome"]
