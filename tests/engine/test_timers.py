import threading

from casmi_eval.engine.timers import cancel_timers


def test_a_waiting_timer_ends_without_its_call():
    calls = []
    timer = threading.Timer(3600, calls.append, ["late"])
    timer.daemon = True
    timer.start()
    cancel_timers()
    timer.join(60)
    assert not timer.is_alive() and not calls
