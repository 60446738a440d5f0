import signal

from fieldside.tools.terminal.progress import run_with_checkpoints


def test_ignored_sighup_does_not_stop_run():
    completed = []

    def record_step(step):
        signal.raise_signal(signal.SIGHUP)
        completed.append(step)
        return 1, ""

    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as nohup does
    try:
        run_with_checkpoints(map(record_step, range(3)), "Test", 3, "step", lambda: None)
    finally:
        signal.signal(signal.SIGHUP, previous_handler)
    assert completed == [0, 1, 2]
