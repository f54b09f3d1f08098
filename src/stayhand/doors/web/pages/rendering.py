"""Drawing pages."""

from fastapi import Response

from stayhand.core.errors import StayhandError


def error_page(error: StayhandError) -> Response:
    return Response(error.message, error.http_status, media_type="text/plain")
