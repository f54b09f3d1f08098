"""The REST API, under `/api`. Each module has one `router`."""
