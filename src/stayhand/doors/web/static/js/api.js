// Calling the REST API as the signed-in person.

const PROOF = "stayhand.proof";

export const keepProof = (proof) => localStorage.setItem(PROOF, proof);

/** The reply's JSON. A failure throws an Error whose `message` a person can read, with the server's `code`. */
export async function call(method, path, body, headers = {}) {
  let reply;
  try {
    reply = await fetch(path, {
      method,
      headers: { "Content-Type": "application/json", "X-Stayhand-Proof": localStorage.getItem(PROOF) ?? "", ...headers },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error("The server did not reply, so this may not have been recorded. Check once it is back.");
  }
  const data = await reply.json().catch(() => null);
  if (reply.ok) return data;
  throw Object.assign(new Error(data?.error?.message ?? `The server replied ${reply.status}.`), { code: data?.error?.code });
}
