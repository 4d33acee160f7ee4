import ctypes
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.forks import shared_bytes, workers_for
from rcnn.pipeline.parallel import core_count, in_order

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

WAITING = """
import time
from rcnn.pipeline.forks import workers_for
with workers_for(abs, 3, fork=True) as submit:
    print(submit(-1).result(), flush=True)
    time.sleep(60)
"""


def test_forks_keep_to_one_core_and_write_where_the_parent_sees_it():
    shared = shared_bytes(20)

    def work(place):
        shared[place] = 2 * place
        return place, os.getpid(), core_count()

    with workers_for(work, 2, fork=True) as submit:
        places, processes, cores = zip(*in_order(submit, range(20), 4), strict=True)
    assert places == tuple(range(20))
    assert os.getpid() not in processes
    assert set(cores) == {1}
    assert list(shared[:]) == list(range(0, 40, 2))


def test_no_thread_is_still_cleaning_up_when_a_fork_could_follow():
    libc, key = ctypes.CDLL(None), ctypes.c_uint()
    assert not libc.pthread_key_create(ctypes.byref(key), libc.usleep)

    def work():  # like MKL, it leaves the thread something to do as it ends: here, 0.2 s of sleep
        assert not libc.pthread_setspecific(key, ctypes.c_void_p(200_000))
        return threading.get_native_id()

    with workers_for(work, 2, fork=False) as submit:
        used = submit().result()
    assert used not in {thread.id for thread in psutil.Process().threads()}


def test_a_forks_error_keeps_its_message():
    def fail():
        raise FileError("a.jpg", "is damaged.")

    with (
        pytest.raises(FileError, match=r"a\.jpg: is damaged"),
        workers_for(fail, 2, True) as submit,
    ):
        submit().result()


def test_a_fork_that_the_system_kills_counts_as_out_of_memory():
    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(MemoryError), workers_for(die, 2, fork=True) as submit:
        submit().result()


def test_forks_end_with_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", WAITING], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"1\n"
        assert len(psutil.Process(parent.pid).children()) == 3
        parent.kill()
        parent.communicate(timeout=20)  # the pipe closes once the last fork has ended
