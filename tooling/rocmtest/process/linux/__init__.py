"""Controls processes on Linux, with sessions, signals, a child subreaper and /proc."""
