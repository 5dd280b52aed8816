"""Tries an installed erisk-monitor: every module, the demo, and the service with its HTTP port.

    python -I tests/rig/check_install.py EMPTY_FOLDER

`-I` keeps the clone off the path. Nothing is needed beyond the wheel's own dependencies.
"""

import importlib
import re
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import monitor

COMMAND = Path(sys.executable).with_name("monitor")


def import_every_module():
    root = Path(monitor.__file__).parent
    for path in sorted(root.rglob("*.py")):
        # These two run when they are imported.
        if path.name not in ("__main__.py", "env.py"):
            parts = path.relative_to(root.parent).with_suffix("").parts
            importlib.import_module(".".join(parts).removesuffix(".__init__"))


def get(address, path):
    with closing(HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def serve(folder):
    arguments = [COMMAND, "serve", "--model", "starter", "--input", "-", "--http-port", "0"]
    with subprocess.Popen(
        arguments, cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as service:
        for line in service.stderr:
            print(line, end="", file=sys.stderr)
            if address := re.search(r"http://(\S+)/metrics", line):
                break
        else:
            sys.exit("error: the service did not start.")
        print('{"user": "u1", "text": "I was diagnosed with depression."}', file=service.stdin, flush=True)
        deadline = time.monotonic() + 120
        while not re.search(r"^monitor_alerts_total\S* 1", get(address[1], "/metrics"), re.MULTILINE):
            if time.monotonic() > deadline:
                sys.exit("error: /metrics shows no alert.")
            time.sleep(0.2)
        if (health := get(address[1], "/healthz")) != "ok\n":
            sys.exit(f"error: /healthz says {health}")
        print(service.communicate()[1], end="", file=sys.stderr)
    if service.returncode:
        sys.exit(f"error: the service ended with status {service.returncode}.")


if __name__ == "__main__":
    import_every_module()
    subprocess.run(
        [COMMAND, "demo", "--keep", "demo"], cwd=sys.argv[1], stdout=subprocess.DEVNULL, check=True
    )
    serve(sys.argv[1])
