"""Finds a board in a frame, and cuts its regions out."""

from linelens.imaging.locating.locator import Locator
from linelens.imaging.locating.pose import Cut, NotLocated, Pose, box_in_frame

__all__ = ["Cut", "Locator", "NotLocated", "Pose", "box_in_frame"]
