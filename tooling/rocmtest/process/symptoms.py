"""What the system prints in place of a program that it could not start."""

#: The dynamic loader and the shell then exit with 127.
LOADER_ERRORS = (
    r"(?m)error while loading shared libraries: .{1,500}|symbol lookup error: .{1,500}"
    r"|: (?:line )?\d+: .{1,500}: (?:command not found|not found|No such file or directory)$"
    r"|env: .{1,500}: No such file or directory$"
)
