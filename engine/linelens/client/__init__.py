"""Send frames to an engine, and follow what it publishes."""

from linelens.client.frame import Frame
from linelens.client.publisher import FramePublisher
from linelens.client.sender import Client, NoResult
from linelens.client.subscription import Received, Subscription

__all__ = ["Client", "Frame", "FramePublisher", "NoResult", "Received", "Subscription"]
