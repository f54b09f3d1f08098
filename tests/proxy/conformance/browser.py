"""A person's browser, which agrees to everything: it follows a sign-in's redirects, on this machine only."""

import sys
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, build_opener


class OnLoopback(HTTPRedirectHandler):
    def redirect_request(self, request, file, code, message, headers, url):
        assert urlsplit(url).hostname in ("127.0.0.1", "localhost"), url
        return super().redirect_request(request, file, code, message, headers, url)


build_opener(ProxyHandler({}), OnLoopback).open(sys.argv[1]).read()
