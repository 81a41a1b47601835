"""`rocmtest ctest`: CTest's command line, console and files, in front of the direct door."""
