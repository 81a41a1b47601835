"""What the user's paths, flags and config file say about which tests run, and how."""
