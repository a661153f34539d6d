"""Finds a board in a frame, and cuts its regions out."""

from linelens.locating.locator import Locator
from linelens.locating.pose import Cut, NotLocated, Pose, box_in_frame

__all__ = ["Cut", "Locator", "NotLocated", "Pose", "box_in_frame"]
