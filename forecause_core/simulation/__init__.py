"""Designs where the truth is known."""
