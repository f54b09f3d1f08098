-- Each task event signs a digest of the columns from `id` to `updated_at`. The rest is derived from them, so
-- that no question of the gate needs a scan. `record verify` checks both. Lists are JSON.
CREATE TABLE tasks (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL
        CHECK (state IN ('DRAFT', 'READY', 'IN_PROGRESS', 'BLOCKED', 'IN_REVIEW', 'DONE', 'CANCELED')),
    description TEXT NOT NULL,
    parent TEXT,
    priority INTEGER NOT NULL,
    labels TEXT NOT NULL,
    blockers TEXT NOT NULL,
    review INTEGER NOT NULL,
    review_request TEXT,
    proof TEXT,
    proof_request TEXT,
    tests TEXT NOT NULL,
    baseline TEXT,
    worktree TEXT,
    holder TEXT,
    holder_run TEXT,
    session TEXT,
    held_since BIGINT,
    lease_until BIGINT,
    workers TEXT NOT NULL,
    waits_on TEXT,
    last_word TEXT,
    reworks INTEGER NOT NULL,
    warnings TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    depth INTEGER NOT NULL,
    children INTEGER NOT NULL,
    open_children INTEGER NOT NULL,
    open_blockers INTEGER NOT NULL,
    pending_below INTEGER NOT NULL,
    -- When the task is or will be free to claim; NULL while it cannot be worked on.
    queue_at BIGINT,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX tasks_newest ON tasks (project, seq);
CREATE INDEX tasks_by_state ON tasks (project, state, seq);
CREATE INDEX tasks_by_parent ON tasks (project, parent, seq) WHERE parent IS NOT NULL;
CREATE INDEX tasks_queue ON tasks (project, priority DESC, seq) WHERE queue_at IS NOT NULL;
CREATE INDEX tasks_held ON tasks (project, holder, seq) WHERE holder IS NOT NULL;
CREATE INDEX tasks_waiting ON tasks (project, waits_on) WHERE waits_on IS NOT NULL;

-- `tasks.blockers`, from the other side.
CREATE TABLE task_links (
    project TEXT NOT NULL,
    blocker TEXT NOT NULL,
    task TEXT NOT NULL,
    PRIMARY KEY (project, blocker, task)
) WITHOUT ROWID;

-- `tasks.labels`, with what orders the queue, so that each label has a queue of its own.
CREATE TABLE task_labels (
    project TEXT NOT NULL,
    label TEXT NOT NULL,
    seq BIGINT NOT NULL,
    priority INTEGER NOT NULL,
    queue_at BIGINT,
    PRIMARY KEY (project, label, seq)
) WITHOUT ROWID;
CREATE INDEX task_labels_queue ON task_labels (project, label, priority DESC, seq, queue_at)
    WHERE queue_at IS NOT NULL;

CREATE TABLE task_counts (
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (project, state)
) WITHOUT ROWID;

-- `terms` is JSON: what each setter asked for in this scope. The strictest of them applies.
CREATE TABLE task_limits (
    project TEXT NOT NULL,
    scope TEXT NOT NULL,
    terms TEXT NOT NULL,
    PRIMARY KEY (project, scope)
) WITHOUT ROWID;

-- For `focus`, which comes with every dry run.
CREATE INDEX runs_by_agent ON runs (project, agent, seq);
CREATE INDEX runs_by_person ON runs (project, who, seq);
CREATE INDEX runs_open_by_person ON runs (project, who, seq) WHERE ended_at IS NULL;
