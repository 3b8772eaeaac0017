"""Signals, forks and threads."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

from fastmil import SoftBagSVM
from fastmil._util.threads import count_threads
from samples import planted

# One call into the core that would take many minutes. The helper thread can only report from
# inside it if the GIL is released.
ENDLESS = """
import sys, threading, numpy as np
from fastmil._core import Block, Metric, Workers
from fastmil._util.threads import parallel_map, threads, workers
X = np.random.default_rng(0).random((200_000, 64), np.float32)
block = Block(X, np.zeros(100, int), np.full(100, len(X)), np.zeros(64), np.ones(64))
def work(_):
    threading.Timer(0.2, print, ["inside"], {"flush": True}).start()
    block.nearest(X[:50_000].astype(float), Metric.euclidean, workers())
try:
    with threads(2):
        parallel_map(work, range(int(sys.argv[1])))
except KeyboardInterrupt:
    sys.exit(42)
"""

FORKED = """
import os, sys, numpy as np, fastmil
X = np.random.default_rng(0).random((40, 300, 64), np.float32)
fit = lambda: fastmil.SoftBagSVM(5, weighting="gmm", n_jobs=2).fit(X, np.arange(40) % 2)
expected = fit().decision_function(X)
if os.fork() == 0:
    os._exit(42 if (fit().decision_function(X) == expected).all() else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("n_items", [1, 4], ids=["in the core's threads", "in Python's"])
def test_ctrl_c_stops_the_core(n_items):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, str(n_items)],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"inside")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=20) == 42
        finally:
            process.kill()


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_fit_works_after_fork():
    assert subprocess.run([sys.executable, "-c", FORKED], timeout=120).returncode == 42


def test_concurrent_fits_agree_and_leave_nothing_behind():
    bags, y = planted(200, d=100)
    before = threading.active_count(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        models = [SoftBagSVM("all", tol=1e-8) for _ in range(4)]
        first, *others = pool.map(lambda m: m.fit(bags, y).decision_function(bags), models)
    assert_allclose(others, [first] * 3, atol=1e-3)
    assert (threading.active_count(), threadpool_info()) == before


def test_the_default_thread_count_obeys_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (count_threads(None), count_threads(-1), count_threads(3)) == (1, 1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "1000")
    assert count_threads(None) <= os.cpu_count()
