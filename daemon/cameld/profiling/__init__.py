"""Profiles the board that cameld runs on, with pages of our own making."""
