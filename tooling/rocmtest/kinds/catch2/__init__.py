"""Catch2 programs, of version 2 or 3: what cases they have, and how each ended."""
