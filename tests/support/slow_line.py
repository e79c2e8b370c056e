"""A line between the browser and a server on the loopback address, which can be slow or stall."""

import contextlib
import socket
import threading
import time


class SlowLine:
    def __init__(self, port, round_trip_seconds=0):
        self.server_port = port
        self.delay = round_trip_seconds / 2
        self.is_cut = False
        self.flows = threading.Event()
        self.flows.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.flows.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.connect, args=(self.listener.accept()[0],), daemon=True).start()

    def connect(self, browser):
        if self.is_cut:
            browser.close()
            return
        time.sleep(2 * self.delay)  # the handshake
        with contextlib.suppress(OSError), browser, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            threading.Thread(target=self.carry, args=(browser, server), daemon=True).start()
            self.carry(server, browser)

    def carry(self, source, target):
        with contextlib.suppress(OSError):
            delay = self.delay
            while data := source.recv(65536):
                time.sleep(delay)
                delay = 0
                self.flows.wait()
                target.sendall(data)
