"""A client for the eRisk lab's live server, and an imitation of that server for rehearsals."""

from typing import Literal

Task = Literal["writings", "discussions"]

MOST_RUNS = 5
TOKEN_VARIABLE = "MONITOR_LAB_TOKEN"
