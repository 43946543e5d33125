"""Tracing, static programs and saved models, as their users meet them."""
