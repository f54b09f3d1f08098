"""Questions for a person: requests, waiting, signed answers and notices."""
