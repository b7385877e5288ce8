"""Samplers, and the checks that every run must pass."""
