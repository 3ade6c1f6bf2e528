"""A job's command: `python -I -S warm_client.py THREADS [ERROR_FOLDER]`, with the job on standard input.

It hands the job to the run's warm process, or without one becomes the job's runner. To start at once, it imports
nothing of the package.
"""

import json
import os
import socket
import sys

_KILLED = 137


def main(arguments: list[str]) -> int:
    address = os.environ.get("CASMI_EVAL_WARM_SOCKET")
    if not address:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "casmi_eval.engine.runner", *arguments])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(json.dumps([sys.stdin.read(), *arguments]).encode() + b"\n")
        code = connection.recv(1)
    return code[0] if code else _KILLED


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except ConnectionError:
        sys.exit(_KILLED)
