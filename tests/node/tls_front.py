"""What a hospital puts before an Orthanc, which knows no bearer tokens: a proxy with TLS that checks one."""

import ssl
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class TlsFront(ThreadingHTTPServer):
    def __init__(self, back_port, certificates, token):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.back_port, self.token, self.port = back_port, token, self.server_address[1]
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(certificates["certificate"], certificates["key"])
        self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = 401, b""
        if self.headers["Authorization"] == f"Bearer {self.server.token}":
            back = HTTPConnection("127.0.0.1", self.server.back_port)
            back.request(self.command, self.path, body, dict(self.headers))
            response = back.getresponse()
            status, reply = response.status, response.read()
            back.close()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST
