"""Where `Refusal` lives: pickles and frameworks' checkpoints hold this module's name, so it cannot move."""
