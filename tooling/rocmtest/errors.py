"""The base of every error that a user can cause and mend."""

__all__ = ["RocmtestError"]


class RocmtestError(Exception):
    """Shown as its message alone, so the message gives the cause and the remedy."""

    exit_code = 1


class SchedulingError(RocmtestError):
    """Tests cannot be placed as asked."""


class SettingError(RocmtestError):
    """A variable or switch has a value that cannot be used."""
