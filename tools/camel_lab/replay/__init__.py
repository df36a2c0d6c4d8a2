"""Replays recorded gestures through a real daemon."""
