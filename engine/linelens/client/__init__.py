"""Send frames to an engine, and follow what it publishes."""

from linelens.base.network.addresses import Broker
from linelens.base.network.curve import Keys
from linelens.client.frame import Frame
from linelens.client.publisher import FramePublisher
from linelens.client.sender import Client, NoResult
from linelens.client.subscription import Received, Subscription

__all__ = [
    "Broker", "Client", "Frame", "FramePublisher", "Keys", "NoResult", "Received", "Subscription",
]  # fmt: skip
