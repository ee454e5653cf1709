"""A pseudo-terminal to give a command as its output."""
import contextlib
import fcntl
import os
import pty
import select
import struct
import termios


class Terminal:
    def __init__(self, columns=80):
        self.screen, self.device = pty.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.written = b""

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        os.close(self.screen)
        if self.device is not None:
            os.close(self.device)

    def text(self):
        """All that has been written so far."""
        with contextlib.suppress(OSError):  # The last writer has closed it.
            while select.select([self.screen], [], [], 120 if self.device is None else 0)[0]:
                self.written += os.read(self.screen, 1 << 16)
        return self.written.decode(errors="replace").replace("\r\n", "\n")

    def text_to_the_end(self):
        """Waits until the commands that have it have closed it."""
        os.close(self.device)
        self.device = None
        return self.text()
