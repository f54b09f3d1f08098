"""The dashboard: pages drawn on the server, which act through the REST API."""
