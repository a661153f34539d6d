"""An RTSP camera on loopback: JPEG over RTP (RFC 2435), interleaved in the TCP connection."""

import re
import socket
import struct
import threading
import time
from contextlib import suppress

import cv2
import numpy as np

WIDTH, HEIGHT, FPS = 64, 48, 25
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\na=control:0\r\n"
)


class RtspCamera:
    """Its pictures are grey, at `level`. While `stalled`, they wait, as in a congested network."""

    def __init__(self):
        self.level, self.stalled, self.plugged = 100, False, True
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://admin:hunter2@127.0.0.1:{self._server.getsockname()[1]}/live"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.plugged = False
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                peer, _ = self._server.accept()
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        with peer, suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.plugged and (request := peer.recv(4096).decode()):
                peer.sendall(_answer(request).encode())
                if request.startswith("PLAY"):
                    self._stream(peer)

    def _stream(self, peer):
        started, number, waiting = time.monotonic(), 0, b""
        while self.plugged:
            number += 1
            packet = _packet(self.level, number, time.monotonic() - started)
            waiting += b"$\0" + struct.pack(">H", len(packet)) + packet
            if not self.stalled:
                peer.sendall(waiting)
                waiting = b""
            time.sleep(1 / FPS)


def _answer(request):
    status, more, body = "200 OK", "Session: 1\r\n", ""
    if request.startswith("DESCRIBE"):
        body = _SDP
        more = f"Content-Type: application/sdp\r\nContent-Length: {len(body)}\r\n"
    elif request.startswith("SETUP") and "/TCP" in request:
        more += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
    elif request.startswith("SETUP"):
        status = "461 Unsupported Transport"
    sequence = re.search(r"CSeq: (\d+)", request)[1]
    return f"RTSP/1.0 {status}\r\nCSeq: {sequence}\r\n{more}\r\n{body}"


def _packet(level, number, seconds):
    pixels = np.full((HEIGHT, WIDTH, 3), level, np.uint8)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
    scan = jpeg[jpeg.index(b"\xff\xda") + 14 : -2]
    rtp = struct.pack(">BBHII", 0x80, 0x80 | 26, number & 0xFFFF, int(seconds * 90_000), 1)
    return rtp + struct.pack(">IBBBB", 0, 1, 90, WIDTH // 8, HEIGHT // 8) + scan
