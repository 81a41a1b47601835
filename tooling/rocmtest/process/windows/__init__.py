"""Controls processes on Windows, with job objects, console events and cmd.exe."""
