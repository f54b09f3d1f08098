from stayhand.provenance.places import Address, linked_in

__all__ = ["Address", "linked_in"]
