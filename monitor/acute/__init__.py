"""The acute screen, which hears a writer's own statement that they are in danger."""

from monitor.acute.screen import Heard, Screen

__all__ = ["Heard", "Screen"]
