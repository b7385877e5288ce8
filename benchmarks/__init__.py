"""Timings of bayestab, alone and against its peers."""
