"""Looks up random places in a mapped file: mapped_file.py FILE. It runs until it is killed."""

import mmap
import random
import sys

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        table = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    # One pass fills the job's memory, so that every later read evicts something.
    total = sum(table[:: mmap.PAGESIZE])
    print("ready", flush=True)
    while True:
        total += table[random.randrange(len(table))]
