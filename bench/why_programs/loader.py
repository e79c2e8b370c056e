"""Trains a small model from a PyTorch loader that is slow: loader.py WORKERS [deadlock]. It runs until it is killed."""

import importlib
import sys
import threading
import time

torch = importlib.import_module("torch")  # The linters run where it is not installed.
LOCK = threading.Lock()


class Images:
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> object:
        with LOCK:
            image = torch.rand(256, 256)
        for _ in range(20):
            image = torch.sin(image) + image.roll(1, 0) / 2
        return image.mean(0)


def main() -> None:
    torch.set_num_threads(1)
    model = torch.nn.Linear(256, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    loader = torch.utils.data.DataLoader(Images(), batch_size=32, num_workers=int(sys.argv[1]))
    if sys.argv[2:] == ["deadlock"]:
        with LOCK:  # The workers are forked with it held, and nobody releases their copies.
            batches = iter(loader)
        print("ready", flush=True)
    else:
        batches = iter(loader)
    start, training = time.monotonic(), 0.0
    for step, batch in enumerate(batches):
        before = time.monotonic()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        training += time.monotonic() - before
        if step == 1:
            print("ready", flush=True)
        if step % 20 == 19:
            print(f"training {100 * training / (time.monotonic() - start):.0f} %", flush=True)


if __name__ == "__main__":
    main()
