"""Runs real brokers and daemons on loopback, for the benchmark and the end-to-end tests."""
