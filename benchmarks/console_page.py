"""Asks of a console all that open line pages do. A browser's own work is on another machine."""

import json
import sys
import threading
import time
from http.client import HTTPConnection

EVERY_S = 0.5


def watch(port: int) -> None:
    connection, shown = HTTPConnection("127.0.0.1", port), {}

    def get(path: str) -> bytes:
        connection.request("GET", f"/api/{path}")
        response = connection.getresponse()
        assert response.status < 300, response.read()
        return response.read()

    while True:
        for name, station in json.loads(get("line"))["stations"].items():
            if (latest := station["latest"]) and latest["row"] != shown.get(name):
                shown[name] = latest["row"]
                for view in latest["views"]:
                    get(f"frames/{latest['row']}/picture?view={view}&small=true")
        time.sleep(EVERY_S)


if __name__ == "__main__":
    port, pages = map(int, sys.argv[1:])
    for _ in range(pages):
        threading.Thread(target=watch, args=(port,), daemon=True).start()
        time.sleep(EVERY_S / pages)
    print(flush=True)
    sys.stdin.read()
