"""The token, the Host and Origin headers, and the limits of the served directory."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from tests.studies import write_study


def send_request(server, method, path, headers):
    connection = HTTPConnection(urlsplit(server.origin).netloc)
    connection.request(method, path, "{}" if method == "POST" else None, {k: v for k, v in headers.items() if v})
    with connection.getresponse() as response:
        response.body = response.read()
    connection.close()
    return response


@pytest.fixture
def valid_headers(server):
    response = send_request(server, "GET", server.url.removeprefix(server.origin), {})
    assert (response.status, response.headers["Location"]) == (303, f"{server.origin}/")
    assert {"HttpOnly", "SameSite=strict"} <= set(response.headers["Set-Cookie"].split("; "))
    return {"Cookie": response.headers["Set-Cookie"].partition(";")[0], "Origin": server.origin}


def test_only_requests_with_the_token_and_the_own_host_and_origin_are_served(server, root, valid_headers):
    write_study(root / "study")
    requests = [("GET", "/"), ("GET", "/static/app.css"), ("POST", "/map?study=study")]
    changes = [
        {"Cookie": None},
        {"Cookie": valid_headers["Cookie"][:-1]},
        {"Host": "example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    for method, path in requests:
        response = send_request(server, method, path, valid_headers)
        assert response.status == 200
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        assert [send_request(server, method, path, valid_headers | change).status for change in changes] == [403] * 6
    assert send_request(server, "POST", "/map?study=study", valid_headers | {"Origin": None}).status == 403
    assert send_request(server, "GET", "/?token=wrong", {}).status == 403


def test_a_study_outside_the_directory_is_refused(server, root, valid_headers):
    write_study(outside := root.parent / "outside")
    (root / "link").symlink_to(outside)
    for name in ("../outside", str(outside), "link", "a\0b"):
        response = send_request(server, "POST", f"/map?{urlencode({'study': name})}", valid_headers)
        assert "is outside" in json.loads(response.body)["problems"][0]["message"]
    assert server.workspace.list_studies() == []
