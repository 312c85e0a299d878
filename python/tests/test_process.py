"""Threads, signals, fork and memory. Tests that change or measure the process run in a new interpreter."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets import generate_classes
from numpy.testing import assert_array_equal

import mercer
from mercer._model import Model

PRELUDE = """
import json, os, signal, threading, time
import numpy as np
import mercer

random = np.random.default_rng(0)

def generate_noise(row_count, width=4):
    return random.normal(size=(row_count, width)), np.arange(row_count) % 2

def read_resident_megabytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

def wait_for_release(max_megabytes):
    # The library releases its free memory when it is idle. The deadline only ends a test that fails.
    deadline = time.monotonic() + 300
    while (megabytes := read_resident_megabytes()) > max_megabytes and time.monotonic() < deadline:
        time.sleep(0.1)
    return megabytes

def watch_for_running_job():
    # The event is set once a poll has found a job of the library unfinished.
    library, is_running = mercer._library.get_library(), threading.Event()
    wait = library._wait

    def wait_and_notify(*arguments):
        if (size := wait(*arguments)) < 0:
            is_running.set()
        return size

    library._wait = wait_and_notify
    return is_running
"""


def test_interrupt_stops_a_fit(run_script):
    # The fit would take hours, and the other thread can only run if the fit releases the GIL.
    output = run_script(f"""{PRELUDE}
signal.signal(signal.SIGINT, signal.default_int_handler)
model, (X, y) = mercer.SVC(C=1e6, gamma=3), generate_noise(300_000)
is_running = watch_for_running_job()
threading.Thread(target=lambda: is_running.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
try:
    model.fit(X, y)
except KeyboardInterrupt:
    print(hasattr(model, "support_"), model.fit(X[:20], y[:20]).score(X[:20], y[:20]))
""")
    assert output == "False 1.0\n"


def test_forked_children_predict_and_fit(run_script):
    output = run_script(f"""{PRELUDE}
X, y = generate_noise(600)
model = mercer.SVC().fit(X, y)
expected = model.decision_function(X)

def check_in_child(depth):
    if (child := os.fork()) == 0:
        signal.alarm(600)
        is_correct = (model.decision_function(X) == expected).all()
        is_correct &= (mercer.SVC().fit(X, y).decision_function(X) == expected).all()
        os._exit(check_in_child(depth - 1) if depth > 1 and is_correct else int(not is_correct))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

is_running = watch_for_running_job()
threading.Thread(target=mercer.SVC(C=1e6, n_jobs=1).fit, args=generate_noise(20_000), daemon=True).start()
is_running.wait()
print(check_in_child(2), check_in_child(1), (model.decision_function(X) == expected).all())
""")
    assert output == "0 0 True\n"


def test_repeated_fits_do_not_grow_the_process(run_script):
    output = run_script(f"""{PRELUDE}
X, y = generate_noise(40, 20)  # Each model has 6 kB of vectors.

def repeat_fit(count):
    for _ in range(count):
        mercer.SVC(n_jobs=1).fit(X, y).predict(X)

repeat_fit(10)
before = read_resident_megabytes()
repeat_fit(10_000)
print(json.dumps([before, wait_for_release(before + 10)]))
""")
    before, after = json.loads(output)
    assert after <= before + 10


def test_memory_is_freed_with_the_estimator(run_script):
    output = run_script(f"""{PRELUDE}
X, y = generate_noise(100, 100_000)
mercer.SVC().fit(X[:, :2], y)
before = read_resident_megabytes()
model = mercer.SVC().fit(X, y)
fitted = read_resident_megabytes()
del model
print(json.dumps([before, fitted, wait_for_release(before + 20)]))
""")
    before, fitted, after = json.loads(output)
    assert fitted > before + 70
    assert after <= before + 20


def test_import_loads_neither_the_library_nor_optional_modules(run_script):
    output = run_script("""
import sys, sklearn
before = set(sys.modules)
import mercer
with open("/proc/self/maps") as file:
    print("libmercer" in file.read(), sorted({"pandas", "polars", "sklearn.metrics"} & (set(sys.modules) - before)))
""")
    assert output == "False []\n"


def test_panic_raises_runtime_error():
    with pytest.raises(RuntimeError, match=r"Internal error in Mercer: .*nil pointer"):
        Model().create({"operation": "fit", "fit": {"method": "svc"}})  # It has no matrix.
    assert mercer.SVC().fit([[0], [1]], [0, 1]).predict([[0.9]]).tolist() == [1]


def test_threads_share_a_model_and_do_not_change_results():
    X, y, _ = generate_classes(3, 600)
    model = mercer.SVC().fit(X, y)

    def compute_scores(n_jobs):
        return model.decision_function(X), mercer.SVC(n_jobs=n_jobs).fit(X, y).decision_function(X)

    with ThreadPoolExecutor(4) as executor:
        for shared, own in executor.map(compute_scores, [1, 2, -1, -2, -100, 64]):
            assert_array_equal(shared, own)


def test_verbose_shows_progress(capfd):
    X, y, _ = generate_classes()
    mercer.SVC().fit(X, y)
    assert capfd.readouterr() == ("", "")
    mercer.SVC(verbose=True).fit(X, y)
    assert capfd.readouterr().err.endswith("\rSVC: 100%\n")
