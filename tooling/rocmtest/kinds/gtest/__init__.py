"""GoogleTest programs: what cases they have, how those are run, and how each ended."""
