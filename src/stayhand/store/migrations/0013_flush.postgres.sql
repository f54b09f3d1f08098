-- Setting it is the least that makes a commit wait for the log. Its value means nothing.
CREATE SEQUENCE flush;
