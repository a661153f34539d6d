"""IPC-CFX (IPC-2591) over AMQP 1.0."""
