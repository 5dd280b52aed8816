"""The acute screen, which hears a writer's own statement that they are in danger."""

from monitor.acute.screen import Screen
from monitor.acute.signs import Heard

__all__ = ["Heard", "Screen"]
