"""Reads a file again and again, past the page cache: direct_reads.py FILE. It runs until it is killed."""

import mmap
import os
import sys

if __name__ == "__main__":
    file = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT)
    block = mmap.mmap(-1, 2**18)  # O_DIRECT needs an aligned buffer.
    print("ready", flush=True)
    while True:
        if not os.readv(file, [block]):
            os.lseek(file, 0, os.SEEK_SET)
