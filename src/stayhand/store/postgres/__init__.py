"""The PostgreSQL engine, for many machines and many projects. Its tables live in the schema `stayhand`."""
