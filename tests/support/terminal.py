"""A terminal with a real shell in it, and what it shows."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios

import pyte

from support.product import eventually

PROMPT = "ready>"


class Screen(pyte.Screen):
    """Keeps what the program has done to the terminal's modes, too."""

    def is_full_screen(self):
        return 1049 << 5 in self.mode


class Terminal:
    def __init__(self, prefix=(), environment=None, columns=100, rows=30, shell="bash --norc --noprofile -i"):
        """The prefix is a command that runs the rest of its line."""
        self.screen = Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            # Unlike xterm's, this description uses nothing that pyte lacks.
            words = [*map(str, prefix), "/usr/bin/env", f"PS1={PROMPT} ", "TERM=screen-256color", *shell.split()]
            os.execvpe(words[0], words, environment or os.environ)
        self.resize(columns, rows)
        self.shows(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def text(self):
        while select.select([self.fd], [], [], 0.05)[0]:
            data = os.read(self.fd, 65536)
            self.raw += data
            self.stream.feed(data)
        return "\n".join(self.screen.display)

    def awaits(self, condition):
        """A screen may be read half drawn, so what must hold of it belongs in the condition."""
        try:
            return eventually(lambda: condition(text := self.text()) and text, seconds=60)
        except AssertionError:
            raise AssertionError(f"the terminal shows:\n{self.text()}") from None

    def shows(self, *words):
        return self.awaits(lambda text: all(word in text for word in words))

    def matches(self, pattern):
        return re.search(pattern, self.awaits(lambda text: re.search(pattern, text)))

    def answers(self, command):
        """The line that a shell's command prints."""
        self.type(f'echo "<<$({command})"">>"\n')
        text = self.awaits(lambda text: any(line.rstrip().endswith(">>") for line in text.splitlines()))
        self.type("clear\n")
        self.awaits(lambda text: ">>" not in text)
        return next(line for line in text.splitlines() if line.rstrip().endswith(">>")).rpartition("<<")[2].strip("> ")

    def is_restored(self):
        self.awaits(lambda _: not self.screen.is_full_screen() and not self.screen.cursor.hidden)
        return self.answers("stty -a | grep -ow -- '-\\?icanon\\|-\\?echo' | xargs") == "icanon echo"
