"""Addresses as users type them, and the two kinds of encryption: TLS and CURVE."""
