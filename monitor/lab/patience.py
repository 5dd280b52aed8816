"""How long the client waits after a fault, and when it gives up."""

import logging
import time

from monitor.errors import MonitorError

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_PAUSE = 0.5, 60, 900
FEW_TRIES = 6
RESUME = "Nothing is lost: the same command goes on from here."


class Patience:
    """For one thing that may keep failing. Each pause is twice the last."""

    def __init__(self, seconds: float) -> None:
        self.tries = self._brief_tries = 0
        self._seconds, self._paused, self._pause = seconds, 0.0, FIRST_PAUSE

    def wait(self, fault: str, advice: str, *, brief: bool = False, at_least: float = 0) -> None:
        """Pause, or raise the fault with the advice. A `brief` fault, likely a mistake, gets few tries."""
        self.tries += 1
        self._brief_tries += brief
        if self._brief_tries >= FEW_TRIES or self._paused >= self._seconds:
            raise MonitorError(f"{fault}, at try {self.tries}. {advice}")
        pause = max(self._pause, min(at_least, LONGEST_ASKED_PAUSE))
        log.warning("%s. Going on in %g s.", fault, pause)
        time.sleep(pause)
        self._paused += pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
