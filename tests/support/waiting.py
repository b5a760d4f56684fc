import time


def wait_until(condition, timeout=60, message=""):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, message or f"still not true after {timeout} s"
        time.sleep(0.03)
    return value
