-- JSON lists: the tests that a person lets a patch change, and the hashes of the tests that are kept from the agent.
ALTER TABLE tasks ADD COLUMN may_change TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN hidden_tests TEXT NOT NULL DEFAULT '[]';
