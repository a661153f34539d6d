"""ZeroMQ and MQTT: how frames come in and messages go out."""
