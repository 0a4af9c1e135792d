// Lends GitHub's own signer and verifier to senders.py: one line of JSON in, and one out.

import { createInterface } from "node:readline";
import { sign, verify } from "@octokit/webhooks-methods";

/**
 * Verifies the signature if there is one, and otherwise makes it.
 *
 * @param {{ secret: string, body: string, signature?: string }} request
 * @returns {Promise<string | boolean>}
 */
function answer({ secret, body, signature }) {
  return signature === undefined ? sign(secret, body) : verify(secret, body, signature);
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}
