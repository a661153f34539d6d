"""Send frames to an engine, and follow what it publishes."""

from linelens.bus.addresses import Broker
from linelens.bus.curve import Keys
from linelens.client.frame import Frame
from linelens.client.publisher import FramePublisher
from linelens.client.sender import Client, NoResult
from linelens.client.subscription import Received, Subscription

__all__ = [
    "Broker", "Client", "Frame", "FramePublisher", "Keys", "NoResult", "Received", "Subscription",
]  # fmt: skip
