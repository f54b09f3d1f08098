"""SQLite and PostgreSQL behind one small interface, with numbered migrations."""
