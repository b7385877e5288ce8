"""Simulators and reference values. Nothing here imports bayestab."""
