"""Drives a real Chromium over the DevTools protocol, to measure what gestures cost."""
