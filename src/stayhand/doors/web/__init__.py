"""`stayhand serve`: the REST API and the dashboard."""
