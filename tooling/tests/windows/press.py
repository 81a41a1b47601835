"""Runs a command in this console, and presses Ctrl-C as often as asked once PIDS has enough ids."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

count, presses, *command = sys.argv[1:]
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # in case our parent ignores Ctrl-C
signal.signal(signal.SIGINT, lambda *_: None)
pids = Path(os.environ["PIDS"])
pids.touch()
with subprocess.Popen(command, stdout=sys.stdout, stderr=sys.stdout) as run:
    while run.poll() is None and len(pids.read_text().split()) < int(count):
        time.sleep(0.05)
    for _ in range(int(presses)):
        os.kill(0, signal.CTRL_C_EVENT)
        time.sleep(0.5)
sys.exit(run.returncode)
