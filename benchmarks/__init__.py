"""Measurements that the docs quote. Run each from the checkout, as ``python -m benchmarks.NAME``."""
