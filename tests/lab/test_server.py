"""The command, and whom the server answers."""

import contextlib
import http.client
import re
import signal
import subprocess
import sys

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import tutee
from tutee.cli.commands import lab


def status(host, headers=None, method="GET"):
    with contextlib.closing(http.client.HTTPConnection(host)) as connection:
        connection.request(method, "/", headers=headers or {})
        return connection.getresponse().status


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(host, headers, expected):
    assert status(host, headers) == expected


def test_nothing_can_be_uploaded(host):
    assert status(host, method="POST") == 403


def test_only_its_own_page_may_open_a_websocket(host):
    address = f"ws://{host}/websocket/"
    with connect(address, origin=f"http://{host}", proxy=None) as own:
        assert "sessionId" in own.recv()
    for origin in "http://site.example", "http://127.0.0.1:1", "null", None:
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin=origin, proxy=None)


def test_the_command_serves_on_loopback_until_interrupted():
    command = [sys.executable, "-m", "tutee", "lab", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert status(re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]) == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_a_port_in_use_gets_a_message(host):
    with pytest.raises(tutee.InputError, match="already in use; give another"):
        lab(int(host.partition(":")[2]), no_browser=True)


def test_a_missing_extra_gets_a_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    with pytest.raises(tutee.InputError, match=r"tutee\[lab\]"):
        lab()
