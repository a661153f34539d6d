"""Modbus TCP: a server for a PLC to poll, or a client of a PLC or a remote I/O module."""
