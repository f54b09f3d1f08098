"""One look at the board, for a hook that would otherwise load all of it to learn that nothing is under way."""

from stayhand.store.base import Store


def any_in_progress(store: Store) -> bool:
    with store.read() as tx:
        sql = "SELECT id FROM tasks WHERE project = ? AND state = 'IN_PROGRESS' LIMIT 1"
        return tx.one(sql, (tx.project,)) is not None
