"""Config, errors and codes, hashing and masking: what every other part stands on."""
