import "./actions.js";
import "./keys.js";
import "./live.js";
import { keepProof } from "./api.js";

// A sign-in link ends here.
if (location.hash.startsWith("#proof=")) {
  keepProof(location.hash.slice("#proof=".length));
  history.replaceState(null, "", location.pathname);
}
