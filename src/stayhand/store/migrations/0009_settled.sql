-- For the list of unknown outcomes that have been settled, which are few among the events.
CREATE INDEX events_settled ON events (project, seq) WHERE kind = 'call.settled';
