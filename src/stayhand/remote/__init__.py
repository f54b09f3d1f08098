"""Working through `stayhand serve`: the agent's side here, and the other side in `server`."""
