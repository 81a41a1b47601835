"""GoogleTest programs: which there are, what cases they have, and how a case ended."""
