from support.product import ROOT, execute


def test_ten_thousand_jobs_keep_every_promise():
    result = execute([ROOT / "build/release/simulate", 10_000], timeout=900)
    assert result.returncode == 0, result.stdout[:4000]
    counts = {name: int(count) for name, count in (word.split("=") for word in result.stdout.split())}
    assert (counts.pop("jobs"), counts.pop("broken")) == (10_000, 0)
    assert min(counts.values()) >= 300, counts  # each kind of case was met, and often
