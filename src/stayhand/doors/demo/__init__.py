"""`stayhand demo`: a scripted agent meets every guard, in a temporary project."""
