"""Tells other systems and chat rooms of alerts, over HTTP."""
