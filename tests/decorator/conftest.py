from tests.decorator.guarding import allowed, guard

__all__ = ["allowed", "guard"]
