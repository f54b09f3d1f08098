"""One request through each HTTP library that Stayhand understands, raising on an error status."""

import json
import urllib.request

import httpx
import requests


def with_httpx(method, url, timeout=60):
    with httpx.Client(trust_env=False, verify=False, timeout=timeout) as client:  # no certificates to load
        return client.request(method, url).raise_for_status().json()


def with_requests(method, url, timeout=60):
    reply = requests.request(method, url, timeout=timeout)
    reply.raise_for_status()
    return reply.json()


def with_urllib(method, url, timeout=60):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, method=method), timeout=timeout) as reply:
        return json.load(reply)


CLIENTS = [with_httpx, with_requests, with_urllib]
