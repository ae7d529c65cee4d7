"""Deadlines, progress, executors and atomic writes."""
