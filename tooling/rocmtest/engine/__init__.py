"""Decides what runs when and on which devices, and runs it. It knows nothing of pytest."""
